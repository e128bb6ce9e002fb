"""A broker in memory that can misbehave, and fleet nodes that run on it step by step."""

import io
import random
from pathlib import Path

from paho.mqtt.client import topic_matches_sub

from edged.api import Message
from edged.gallery import Gallery
from edged.services.fleet import membership
from edged.services.fleet.authority import Authority
from edged.services.fleet.channel import Channel
from edged.services.fleet.context import FleetContext
from edged.services.fleet.follower import Follower, Freshness
from edged.services.fleet.status import own_report

STALE_AFTER_S = 100


def memory_gallery(kind=Gallery):
    return kind(Path("/nonexistent"), create=False)


class Link:
    def __init__(self, network):
        self.network, self.up = network, True
        self.subscriptions, self.announcers = {}, {}

    def publish(self, topic, payload, *, qos=0, retain=False):
        if self.up:
            self.network.later(self.network.publish, topic, payload, retain)
        return self.up

    def subscribe(self, topic, receive, *, qos=0):
        key = object()
        self.subscriptions[key] = topic, receive
        self._fetch(topic)
        return lambda: self.subscriptions.pop(key)

    def on_connect(self, announce):
        key = object()
        self.announcers[key] = announce
        if self.up:
            announce()
        return lambda: self.announcers.pop(key)

    def oversize(self, topic, payload):
        return "over the limit" if len(payload) > self.network.packet_limit else None

    def flush(self, within_s):
        pass

    def connect(self):
        self.up = True
        for topic, _ in self.subscriptions.values():
            self._fetch(topic)
        for announce in self.announcers.values():
            announce()

    def _fetch(self, topic):
        if topic in self.network.retained:
            self.network.later(self.receive, Message(topic, self.network.retained[topic], True))

    def receive(self, message):
        for topic, receive in list(self.subscriptions.values()) if self.up else ():
            if topic == message.topic or ("+" in topic and topic_matches_sub(topic, message.topic)):
                receive(message)


class SimulatedNode:
    def __init__(self, network, name, gallery):
        self.network, self.name, self.gallery = network, name, gallery
        self.role, self.boot, self.log = None, "first", None

    def start(self):
        """Also a restart after a kill: only the gallery lasts."""
        network = self.network
        self.link = network.links[self.name] = Link(network)
        self.context = FleetContext(self.name, self.gallery, self.link, self.channel, network.clock)
        log = self.log and (lambda: self.log)
        if self.gallery.authority is None:
            self.role = Authority(self.context, self._report, log)
        else:
            freshness = Freshness(self.gallery, STALE_AFTER_S, network.clock, network.clock, self.boot)
            self.role = Follower(self.context, self._report, freshness, log)
        return self

    def kill(self):
        self.role, self.link.up = None, False

    @property
    def channel(self):
        return Channel(membership.require(self.gallery))

    def _report(self):
        return own_report(self.gallery, {"fleet": self.role.trouble} if self.role.trouble else {})

    def names(self):
        return sorted(person.name for person in self.gallery.people())

    def contents(self):
        return {
            person.id: (person.record(), [self.gallery.photo(key) for key in person.photos])
            for person in self.gallery.people()
        }


class Network:
    packet_limit = 2**24

    def __init__(self, seed=0, gallery=None):
        self.chance, self.now = random.Random(seed), 0.0
        self.trouble = 0.0
        """The chance that a message is lost, and that it is repeated, and that it is held up."""
        self.retained, self.history, self.links, self.followers = {}, [], {}, []
        self._due = []
        self.authority = SimulatedNode(self, "office", gallery or memory_gallery())
        membership.found(self.authority.gallery, "office")
        self.authority.start()

    def clock(self):
        return self.now

    def invitation(self):
        text = membership.invite(self.authority.gallery, "office").encode()
        return membership.Invitation.read(io.BytesIO(text.encode()))

    def follower(self, gallery=None):
        node = SimulatedNode(self, f"door{len(self.followers)}", gallery or memory_gallery())
        membership.join(node.gallery, node.name, self.invitation())
        self.followers.append(node)
        return node.start()

    def later(self, action, *arguments):
        def unlucky():
            return self.chance.random() < self.trouble

        for _ in range((not unlucky()) + unlucky()):
            self._due.append((self.now + unlucky() * self.chance.uniform(0, 8), action, arguments))

    def publish(self, topic, payload, retain):
        self.history.append((topic, payload, retain))
        if retain:
            self.retained[topic] = payload
            if not payload:
                del self.retained[topic]
        for link in self.links.values():
            self.later(link.receive, Message(topic, payload, False))

    def restart_broker(self, retained):
        self.retained, self._due = dict(retained), []
        for link in self.links.values():
            if link.up:
                link.connect()

    def run(self, seconds, after_each=lambda: None):
        for _ in range(round(seconds * 4)):
            self.now += 0.25
            for node in (self.authority, *self.followers):
                self.deliver()
                if node.role:
                    node.role.step()
            after_each()

    def deliver(self):
        while due := [entry for entry in self._due if entry[0] <= self.now]:
            self._due = [entry for entry in self._due if entry[0] > self.now]
            for _, action, arguments in due:
                action(*arguments)

    def records(self):
        return {topic for topic in self.retained if "/people/" in topic}
