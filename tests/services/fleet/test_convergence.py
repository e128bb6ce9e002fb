"""Random histories on a network that loses, repeats, delays and replays, with kills on every side."""

import pytest

from tests.gallery.crops import crop
from tests.services.fleet.network import Network


class History:
    def __init__(self, seed):
        self.net = Network(seed)
        self.chance, self.gallery = self.net.chance, self.net.authority.gallery
        self.followers = [self.net.follower() for _ in range(2)]
        self.snapshots, self.count = [{}], 0
        self.held, self.erased = {}, {}

    def enrol(self):
        for _ in range(self.chance.choice([1, 1, 1, 12])):
            self.count += 1
            self.gallery.add([crop(self.chance.randbytes(40))], name=f"P{self.count}", consent="0")

    def change(self):
        for person in self.someone():
            photos = [crop(self.chance.randbytes(40))] * self.chance.randrange(2)
            self.gallery.update(person.id, photos, consent=str(int(person.consent) + 1))

    def remove(self):
        for person in self.someone():
            self.gallery.remove(person.id)

    def someone(self):
        people = sorted(self.gallery.people(), key=lambda person: person.name)
        return self.chance.sample(people, min(1, len(people)))

    def kill_or_start(self):
        node = self.chance.choice([self.net.authority, *self.followers])
        node.kill() if node.role and self.chance.random() < 0.5 else node.start()

    def lose_or_roll_back_the_broker(self):
        self.snapshots.append(dict(self.net.retained))
        self.net.restart_broker(self.chance.choice(self.snapshots))

    def replay(self):
        for topic, payload, retain in self.chance.sample(self.net.history, min(8, len(self.net.history))):
            self.net.publish(topic, payload, retain)

    def check_nothing_goes_back(self):
        for node in self.followers:
            people = {person.id: int(person.consent) for person in node.gallery.people()}
            before = self.held.get(node.name, {})
            erased = self.erased.setdefault(node.name, set())
            erased |= before.keys() - people.keys()
            assert not erased & people.keys(), "a removed person came back"
            assert not any(self.gallery.get(key) for key in erased), "someone still enrolled was erased"
            assert all(version >= before.get(key, 0) for key, version in people.items())
            self.held[node.name] = people


@pytest.mark.parametrize(
    "seed", [*range(10), *(pytest.param(n, marks=pytest.mark.long) for n in range(10, 300))]
)
def test_followers_converge_and_nobody_removed_comes_back(seed):
    history = History(seed)
    net = history.net
    net.trouble = net.chance.choice([0, 0.1, 0.3])
    events = [history.enrol, history.change, history.remove] * 2
    events += [history.kill_or_start, history.lose_or_roll_back_the_broker, history.replay]
    for _ in range(60):
        net.chance.choice(events)()
        net.run(net.chance.choice([0, 0.25, 1, 3]), history.check_nothing_goes_back)
    net.trouble = 0
    for node in (net.authority, *history.followers):
        if node.role is None:
            node.start()
    net.run(75, history.check_nothing_goes_back)
    for node in history.followers:
        assert node.contents() == net.authority.contents()
        assert not node.role.stale()
    assert [(node.healthy, node.lag) for node in net.authority.role.nodes()] == [(True, 0)] * 3
