"""`earpost listen` with a real mosquitto that demands TLS and a password."""

import base64
import json
import shutil
import socketserver
import threading

import pytest

from earpost.gateway.broker import Connection
from earpost.gateway.config import Mqtt
from earpost.gateway.store import Store
from earpost_codegen.radio import message
from support.broker import PASSWORD, Broker, wait_for
from support.desk import GatewayDesk
from support.gateways import radio_payload, until

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(not shutil.which("mosquitto"), reason="needs mosquitto"),
]


def call(number):
    return base64.b64encode(radio_payload(message.Call, number=number)).decode()


def things_stack(number):
    ids = {"device_id": "north", "dev_eui": "0A" * 8}
    uplink = {"f_port": message.PORT, "frm_payload": call(number)}
    return "v3/herd@ttn/devices/north/up", json.dumps(
        {"end_device_ids": ids, "uplink_message": uplink}
    )


def chirpstack(number):
    info = {"deviceName": "south", "devEui": "0b" * 8}
    uplink = {"deviceInfo": info, "fPort": message.PORT, "data": call(number)}
    return f"application/1/device/{'0b' * 8}/event/up", json.dumps(uplink)


def test_uplinks_become_rows_and_alerts_through_outages_of_either_side(tmp_path):
    broker, store = Broker(tmp_path), Store(tmp_path / "calls.db")
    with broker.listen() as listen:
        wait_for(listen, "Trying again")
        with broker.up(), broker.client() as publish:
            wait_for(listen, "connected")
            publish(things_stack(0)[0], b"\xff not JSON")
            for uplink in (things_stack(0), things_stack(0), chirpstack(0)):
                publish(*uplink)
            until(lambda: len(broker.alerts) == 2)
        with broker.up(), broker.client() as publish:
            wait_for(listen, "connected")
            listen.kill()
            listen.wait()
            publish(*chirpstack(1))
            with broker.listen():
                until(lambda: len(store.detections()) >= 3)
    assert sorted(row.post for row in store.detections()) == ["north", "south", "south"]
    assert {alert["post"] for alert in broker.alerts} == {"north", "south"}
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.glob("calls.db*"))


@pytest.mark.parametrize(
    ("password", "trusted", "cause"),
    [("mistyped", True, "Not authorized"), (PASSWORD, False, "certificate verify failed")],
)
def test_a_wrong_password_or_an_unknown_certificate_is_named(tmp_path, password, trusted, cause):
    broker = Broker(tmp_path)
    with broker.up(), broker.listen(password, trusted=trusted) as listen:
        complaint = listen.stderr.readline()
    assert cause in complaint
    assert password not in complaint


def test_a_publish_that_the_broker_denies_is_not_delivered(tmp_path, monkeypatch):
    broker = Broker(tmp_path)
    (tmp_path / "acl").write_text("user ranger\ntopic readwrite allowed\n")
    with (tmp_path / "broker.conf").open("a") as conf:
        conf.write("acl_file acl\n")
    monkeypatch.setenv("EARPOST_MQTT_PASSWORD", PASSWORD)
    outputs = {
        topic: Mqtt(url=f"{broker.url}/{topic}", ca_file=str(tmp_path / "ca.pem"))
        for topic in ("allowed", "denied")
    }
    desk = GatewayDesk(tmp_path, outputs=outputs)
    with broker.up():
        desk.call(0)
    results = {each.output: (each.state, each.error) for each in desk.deliveries()}
    assert results == {
        "allowed": ("delivered", None),
        "denied": ("waiting", "the broker denied the topic denied: Not authorized"),
    }


def test_listen_outlasts_a_locked_store_and_loses_no_uplink(tmp_path):
    broker, store = Broker(tmp_path), Store(tmp_path / "calls.db")
    with broker.up(), broker.client() as publish, broker.listen() as listen:
        wait_for(listen, "connected")
        with store.transaction():
            for number in range(40):
                publish(*chirpstack(number))
            wait_for(listen, "database is locked")
        until(lambda: len(store.detections()) == 40)
        until(lambda: broker.alerts)


def test_a_broker_that_lacks_mqtt_5_still_gets_the_alert(tmp_path):
    """The stand-in answers as section 3.1.2.2 of MQTT 3.1.1 demands."""
    published = []

    class OldBroker(socketserver.StreamRequestHandler):
        def packet(self):
            _, length = self.rfile.read(2)
            return self.rfile.read(length)

        def handle(self):
            known = self.packet()[6] == 4
            self.wfile.write(b"\x20\x02\x00" + bytes([not known]))
            if known:
                body = self.packet()
                published.append(body[5:])
                self.wfile.write(b"\x40\x02" + body[3:5])
            self.rfile.read()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), OldBroker) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        Connection(Mqtt(url=f"mqtt://127.0.0.1:{server.server_address[1]}/t"), sends=True).publish(
            b"alert"
        )
        server.shutdown()
    assert published == [b"alert"]
