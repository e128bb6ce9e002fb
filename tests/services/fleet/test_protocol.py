import base64
import shutil

import pytest

from edged.api import Message, UserError
from edged.gallery import Gallery
from edged.services.fleet import membership
from edged.services.fleet.channel import Channel
from edged.services.fleet.copies import GONE_AFTER_S
from edged.services.fleet.follower import DIVERGED, Freshness
from edged.services.fleet.messages import WINDOW, Head, Manifest
from edged.services.fleet.publisher import REKEYED, RESTORED, UNHEARD
from edged.storage.passwords import hash_pin
from tests.gallery.crops import crop
from tests.services.fleet.network import STALE_AFTER_S, Network, SimulatedNode, memory_gallery

FACE = b"the pixels of a face" * 9


@pytest.fixture
def net(tmp_path):
    """Ada and Bo, known to the authority and to one follower."""
    net = Network(gallery=Gallery(tmp_path / "office"))
    net.office, net.door = net.authority.gallery, net.follower()
    net.ada = net.office.add([crop(FACE)], name="Ada Lovelace", groups=["staff"], external_id="A-007")
    net.bo = net.office.add([crop(b"bo")], name="Bo")
    net.run(5)
    assert net.door.contents() == net.authority.contents() and not net.door.role.stale()
    return net


def test_every_detail_travels_and_the_broker_learns_none(net):
    net.office.update(net.ada.id, pin_hash=hash_pin("4711"), enabled=False)
    net.run(2)
    assert net.door.gallery.get(net.ada.id).check_pin("4711")
    assert net.door.contents() == net.authority.contents()
    seen = b"".join(topic.encode() + payload for topic, payload, _ in net.history)
    secrets = [b"Lovelace", b"staff", b"A-007", b"scrypt", FACE[:12], base64.b64encode(FACE)[:12]]
    assert [s for s in [*secrets, net.ada.id.encode(), bytes.fromhex(net.ada.id)] if s in seen] == []
    assert not any(retain for topic, _, retain in net.history if "heartbeat" in topic or "nodes" in topic)


def test_a_message_with_any_byte_changed_or_on_another_topic_is_refused(net):
    topic, channel = net.door.channel.record(net.bo.id), net.door.channel
    sealed = net.retained[topic]
    assert channel.read(Message(topic, sealed, True))
    altered = [sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :] for at in range(len(sealed))]
    for payload in [*altered, sealed[:-1], sealed + b"\0", sealed[:30], b""]:
        assert channel.read(Message(topic, payload, True)) is None
    for other in (channel.record(net.ada.id), channel.manifest, channel.ping("door0")):
        assert channel.read(Message(other, sealed, True)) is None


def test_what_a_follower_holds_is_not_enough_to_write_a_manifest(net):
    own = membership.require(net.door.gallery)
    empty = Manifest(Head(9, 9, ""), [], {}).encode()
    for channel in (Channel(own), Channel(own.model_copy(update={"signing_key": "11" * 32}))):
        net.publish(channel.manifest, channel.seal(channel.manifest, empty), True)
        net.run(5)
    assert net.door.names() == ["Ada Lovelace", "Bo"] and net.authority.role.trouble is None
    newcomer = net.follower()
    net.authority.kill()
    net.run(2)
    assert newcomer.names() == ["Ada Lovelace", "Bo"]


def test_an_old_record_in_the_place_of_a_new_one_is_not_stored(net):
    topic = net.door.channel.record(net.ada.id)
    allowed = net.retained[topic]
    net.office.update(net.ada.id, enabled=False)
    net.run(2)
    net.publish(topic, allowed, True)
    newcomer = net.follower()
    net.run(1)
    assert newcomer.names() == ["Bo"]
    net.run(8)
    assert not newcomer.gallery.get(net.ada.id).enabled


def test_a_node_that_was_off_erases_before_it_fetches(net):
    net.door.kill()
    net.office.add([crop(b"cy")], name="Cy")
    net.office.update(net.bo.id, enabled=False)
    net.office.remove(net.ada.id)
    net.run(2)
    net.authority.kill()
    revision = net.door.gallery.revision
    net.door.start()
    net.run(2)
    assert [change.action for change in net.door.gallery.changes(revision)] == [
        "removed",
        "changed",
        "enrolled",
    ]


def test_removal_clears_the_broker_even_if_the_authority_was_off(net):
    net.authority.kill()
    net.office.remove(net.ada.id)
    net.history.clear()
    net.authority.start()
    net.run(3)
    assert net.records() == {net.door.channel.record(net.bo.id)}
    assert not any(payload for topic, payload, _ in net.history if "/people/" in topic), (
        "nothing is sent twice"
    )


def test_a_broker_that_lost_its_data_erases_nobody_and_is_refilled(net):
    before, revision = set(net.retained), net.door.gallery.revision
    net.authority.kill()
    net.restart_broker({})
    net.door.start()
    net.run(20)
    net.authority.start()
    net.run(2)
    assert set(net.retained) == before and net.door.gallery.revision == revision


def test_a_refill_that_was_cut_short_is_finished_when_a_follower_asks(net):
    for number in range(3 * WINDOW):
        net.office.add(name=f"P{number}")
    net.run(3)
    net.restart_broker({net.door.channel.manifest: net.retained[net.door.channel.manifest]})
    net.authority.start()
    newcomer = net.follower()
    net.run(8, lambda: len(newcomer.link.subscriptions) <= WINDOW + 2 or pytest.fail("too many at once"))
    assert newcomer.contents() == net.authority.contents()


def test_a_new_node_cannot_be_fed_the_time_before_its_invitation(net):
    old = dict(net.retained)
    net.office.remove(net.ada.id)
    net.run(2)
    net.authority.kill()
    net.restart_broker(old)
    newcomer = net.follower()
    net.run(10)
    assert newcomer.names() == [] and newcomer.role.stale()


def test_a_follower_goes_stale_without_fresh_heartbeats_and_recovers(net):
    net.run(60)
    recorded = [entry for entry in net.history if "heartbeat" in entry[0]]
    net.authority.kill()
    net.run(STALE_AFTER_S - 15)
    assert not net.door.role.stale()
    net.run(20, lambda: [net.publish(*entry) for entry in recorded[-2:]])
    assert net.door.role.stale() and "deny everyone" in net.door.role.trouble
    assert net.door.start().role.stale()
    net.authority.start()
    net.run(5)
    assert not net.door.role.stale() and net.door.role.trouble is None


def test_a_heartbeat_does_not_vouch_for_a_change_that_has_not_arrived(net):
    receive = net.door.link.receive
    net.door.link.receive = lambda message: "/people/" in message.topic or receive(message)
    net.office.add(name="Cy")
    net.run(STALE_AFTER_S + 20)
    assert not net.door.role.stale(), "whoever is missing is denied anyway"
    assert net.authority.role.nodes()[1].lag == 1
    net.office.update(net.bo.id, enabled=False)
    net.run(STALE_AFTER_S + 20)
    assert net.door.role.stale()


def test_a_follower_that_cannot_store_a_removal_is_stale_at_once(net):
    class Full(Gallery):
        full = False

        def mirror(self, *arguments, **named):
            if self.full:
                raise UserError("the disk is full")
            super().mirror(*arguments, **named)

    node = net.follower(memory_gallery(Full))
    net.run(5)
    node.gallery.full = True
    net.office.remove(net.ada.id)
    with pytest.raises(UserError):
        net.run(2)
    assert node.role.stale()
    node.gallery.full = False
    net.run(1)
    assert node.names() == ["Bo"] and not node.role.stale()


@pytest.mark.parametrize(
    ("boot", "wall_s", "trusted", "stale"),
    [
        ("same", 9e9, False, False),  # Within one boot, the wall clock does not matter.
        ("next", 1050, True, False),
        ("next", 1200, True, True),
        ("next", 1001, False, True),  # A Pi boots with the time at which it stopped.
        ("next", 500, True, True),
    ],
)
def test_the_age_of_a_gallery_lasts_through_a_reboot(boot, wall_s, trusted, stale):
    gallery = memory_gallery()
    Freshness(gallery, 100, lambda: 7, lambda: 1000, "same").confirm(7)
    assert Freshness(gallery, 100, lambda: 20, lambda: wall_s, boot).stale(trusted) == stale


def test_status_follows_nodes_and_is_not_fooled_by_replayed_reports(net):
    def door():
        return net.authority.role.nodes()[1]

    assert (door().node, door().healthy, door().lag, door().people) == ("door0", True, 0, 2)
    recorded = [entry for entry in net.history if "/nodes/" in entry[0]]
    net.door.kill()
    net.office.remove(net.ada.id)
    net.office.remove(net.bo.id)
    net.run(35, lambda: [net.publish(*entry) for entry in recorded])
    assert (door().online, door().lag) == (False, 2)
    net.authority.start()
    assert (door().node, door().online, door().lag) == ("door0", False, None)
    membership.forget_node(net.office, "door0")
    assert len(net.authority.role.nodes()) == 1


def test_an_authority_that_the_broker_ignores_says_so(net):
    net.authority.start().link.publish = lambda *_, **__: True
    net.run(10)
    assert net.authority.role.trouble == UNHEARD


def back_up(net, folder):
    shutil.copytree(net.office.path.parent, folder)
    return Gallery(folder)


@pytest.mark.parametrize("later_edits", [0, 1, 9])
@pytest.mark.parametrize("broker_lost", [False, True])
def test_an_authority_from_a_backup_brings_nobody_back_by_itself(net, tmp_path, later_edits, broker_lost):
    backup = back_up(net, tmp_path / "backup")
    net.office.remove(net.ada.id)
    net.run(15)
    for number in range(later_edits):  # enough of them, and its revision passes the fleet's
        backup.add(name=f"P{number}")
    net.authority.kill()
    net.restart_broker({} if broker_lost else net.retained)
    net.authority.gallery = backup
    net.authority.start()
    net.run(STALE_AFTER_S + 15)
    assert net.door.names() == ["Bo"] and net.door.role.stale()
    if broker_lost:
        assert DIVERGED in net.authority.role.nodes()[1].troubles[0]
    else:
        assert net.authority.role.trouble == RESTORED
    membership.begin_epoch(backup)
    net.authority.start()
    net.run(6)
    assert net.door.contents() == net.authority.contents()
    assert not net.door.role.stale() and net.door.role.trouble is None


def second_copy(net, gallery):
    node = SimulatedNode(net, "spare", gallery).start()
    net.followers.append(node)
    return node


def test_two_copies_of_the_authority_both_say_so_until_one_stops(net, tmp_path):
    spare = second_copy(net, back_up(net, tmp_path / "copy"))
    net.run(10)
    assert "as spare" in net.authority.role.trouble and "as office" in spare.role.trouble
    spare.kill()
    net.run(GONE_AFTER_S + 5)
    assert net.authority.role.trouble is None
    net.authority.start()
    net.run(10)
    assert net.authority.role.trouble is None, "its own earlier run is no copy"


@pytest.mark.parametrize("together", [True, False], ids=["connected together", "in turns"])
def test_a_removal_on_the_copy_that_does_not_lead_reaches_the_doors(net, tmp_path, together):
    spare = second_copy(net, back_up(net, tmp_path / "copy"))
    net.office.add(name="Cy")
    net.run(3)
    assert spare.role.stale() and not net.authority.role.stale()
    net.authority.link.up = together
    spare.gallery.remove(net.ada.id)
    net.run(1)
    if not together:
        spare.link.up = False
        net.authority.link.connect()
    net.run(2)
    assert net.door.names() == net.authority.names() == ["Bo", "Cy"]

    net.office.add(person_id=net.ada.id, name="Ada again")
    spare.link.connect()
    net.run(10)
    assert "Ada again" in net.door.names()


def test_after_a_new_key_the_old_one_opens_nothing_on_the_broker(net, tmp_path):
    stolen, old_invitation, backup = net.follower(), net.invitation(), back_up(net, tmp_path / "backup")
    net.run(3)
    net.authority.kill()
    net.office.remove(net.bo.id)
    membership.begin_epoch(net.office, new_key=True)
    net.office.add(name="Cy")
    net.history.clear()
    net.authority.start()
    net.run(40)
    assert "Cy" not in stolen.names() and "key was changed" in stolen.role.trouble
    assert not any(node.online for node in net.authority.role.nodes()[1:])
    old = membership.require(stolen.gallery)
    under_any_epoch = Channel(
        old.model_copy(update={"keys": {max(net.authority.channel.membership.keys): old.keys[1]}})
    )
    assert len(net.records()) == 2
    assert not any(under_any_epoch.open(Message(*entry, True)) for entry in net.retained.items())

    revision = net.door.gallery.revision
    membership.join(net.door.gallery, "door0", net.invitation())
    net.door.start()
    net.run(3)
    assert [change.action for change in net.door.gallery.changes(revision)] == [
        "fleet",
        "removed",
        "enrolled",
    ]
    with pytest.raises(UserError, match="before the fleet's key was changed"):
        membership.join(net.door.gallery, "door0", old_invitation)

    net.authority.gallery = backup
    net.authority.start()
    net.run(3)
    assert net.authority.role.trouble == REKEYED


@pytest.mark.parametrize("cure", ["a higher limit", "fewer photos", "removal"])
def test_a_record_over_the_brokers_limit_is_named_and_holds_nobody_else_up(net, cure):
    net.packet_limit = 5000
    large = net.office.add([crop(b"small"), crop(b"large" * 2000)], name="Cy")
    net.office.add([crop(b"di")], name="Di")
    net.office.remove(net.bo.id)
    net.run(10)
    assert net.door.names() == ["Ada Lovelace", "Di"] and not net.door.role.stale()
    assert large.id in net.authority.role.trouble
    if cure == "a higher limit":
        net.packet_limit = 2**24
        net.restart_broker(net.retained)
    elif cure == "fewer photos":
        net.office.remove_photo(large.id, large.photos[1])
    else:
        net.office.remove(large.id)
    net.run(10)
    assert net.door.contents() == net.authority.contents() and net.authority.role.trouble is None


def test_with_a_manifest_over_the_brokers_limit_no_door_counts_as_current(net):
    net.packet_limit = 1000
    for number in range(40):
        net.office.add([crop(b"%d" % number)], name=f"P{number}")
    net.office.remove(net.bo.id)
    net.run(STALE_AFTER_S + 5)
    assert "manifest is too large" in net.authority.role.trouble and net.door.role.stale()
    net.packet_limit = 2**24
    net.restart_broker(net.retained)
    net.run(15)
    assert net.door.contents() == net.authority.contents() and net.authority.role.trouble is None
