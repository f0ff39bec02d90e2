"""Whatever arrives with a right checksum, the gateway goes on, and `status` can show its store."""

from random import Random

import pytest
from cobs import cobs

from earpost.gateway.overview import as_text
from earpost.gateway.sources.backlog import UplinkBacklog
from earpost.gateway.sources.serial import SerialSource
from earpost_codegen.radio import message
from support.desk import GatewayDesk
from support.gateways import radio_payload, things_stack
from support.posts import LoggedBoard, framed, mutated


def test_a_heartbeat_that_promises_no_next_one_does_not_stop_the_rules(tmp_path):
    desk = GatewayDesk(tmp_path)
    backlog = UplinkBacklog(desk.inbox, "broker")
    for number in range(3):
        payload = radio_payload(message.Health, interval_s=0)
        backlog.add(things_stack(f"{number:016x}", payload, desk.clock()))
    desk.call(3600)
    assert desk.told() == [("north", "calls")]


@pytest.mark.parametrize("seed", range(3))
def test_any_values_in_serial_messages(tmp_path, seed):
    random, desk, post = Random(seed), GatewayDesk(tmp_path), LoggedBoard(name="north")
    post.detect()
    contents = [cobs.decode(frame)[:-4] for frame in post.read().split(b"\0") if frame]
    source = SerialSource(desk.inbox)
    for step in range(200):
        source.receive(framed(mutated(random, mutated(random, random.choice(contents)))))
        desk.at(step)
    assert "landing" in as_text(desk.overview())


@pytest.mark.parametrize("seed", range(3))
def test_any_values_in_radio_messages(tmp_path, seed):
    random, desk = Random(seed), GatewayDesk(tmp_path)
    backlog = UplinkBacklog(desk.inbox, "broker")
    for step in range(200):
        kind = random.choice(message.KINDS)
        fields = {
            name: random.choice([0, 1, 2**field.width - 1])
            for name, field in message.layout(kind).items()
        }
        backlog.add(things_stack(f"{step % 4:016x}", radio_payload(kind, **fields), desk.clock()))
        desk.at(100 * step)
    assert "class 31" in as_text(desk.overview())
