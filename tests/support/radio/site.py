"""Posts, a receiver or a LoRaWAN network, and a real gateway, moved from event to event."""

import heapq
from itertools import count

from earpost.boards.keys import Keys, read_keys
from earpost.boards.radio import RadioChoice
from earpost.gateway.gateway import Gateway
from earpost.gateway.sources.inbox import Inbox
from earpost.gateway.sources.serial import SerialSource
from earpost.gateway.sources.uplinks import parse_uplink
from earpost.gateway.store import Store
from earpost_codegen.radio.settings import RadioPlan
from earpost_codegen.settings import NodeSettings
from earpost_sim.node.board import VirtualBoard
from support.gateways import START
from support.radio.core import FragileHardware, Post, PowerCut
from support.radio.models import lorawan
from support.radio.models.air import Air
from support.radio.models.hardware import RadioHardware
from support.radio.models.sx1262 import Sx1262
from support.radio.models.wio_e5 import WioE5

CLASSES = ("rumble", "trumpet", "roar")
P2P, LORAWAN = RadioPlan("sx1262", "EU868"), RadioPlan("wio-e5", "EU868")

_COMMIT_MS = 100  # from a frame's arrival to the gateway's reply
_LISTENING_MS = 20  # a driver that asks to be polled sooner than this has not begun to listen
_LISTENING_POLL_MS = 700  # a listening post is also woken by each frame
_RECEIVER_POLL_MS = 600_000


def post_settings(plan, keys_path, name, classes=CLASSES):
    return RadioChoice(plan, keys_path=keys_path).apply(NodeSettings(name=name), classes)


def receiver_settings(plan):
    return RadioChoice(plan, receiver=True).apply(NodeSettings(name="receiver", heartbeat_s=600))


def receiver_board(plan, air):
    hardware = RadioHardware(Sx1262(air, tcxo_v=plan.tcxo_v))
    return VirtualBoard(b"", receiver_settings(plan).pack(), hardware)


def register(network, keys_path, name):
    identity = read_keys(keys_path)[name].identity(name, lorawan=True)
    network.register(identity.dev_eui, identity.join_eui, identity.key)


class Site:
    """A simulated site. While `up` is false, the gateway is off, and so is any LoRaWAN network."""

    def __init__(self, folder, plan=P2P, *, loss=0.0, seed=0, config=None):
        self.plan = plan
        self.keys_path = folder / "keys.toml"
        self.now_ms = 0.0
        self.air = Air(loss=loss, seed=seed)
        self.network = lorawan.LorawanNetwork(loss=loss, seed=seed, start_s=START)
        self.store = Store(folder / "calls.db")
        self.store.query("PRAGMA synchronous = OFF")
        self.cuts = {}  #: the times of each post's power cuts
        self.off_ms = lambda: 1000  #: how long one lasts
        self._seed, self._config = seed, config
        self._events, self._order = [], count()
        self._due, self._off = {}, set()
        self._aired = self._published = 0
        self.receiver = None if plan.lorawan else receiver_board(plan, self.air)
        self.set_up(True)
        if self.receiver:
            self.poll_receiver()

    @property
    def time(self):
        return START + self.now_ms / 1000

    def set_up(self, up):
        self.up = self.network.up = up
        if up:
            self.gateway = Gateway(self.store, self._config, clock=lambda: self.time)
            self.inbox = Inbox(self.gateway, Keys(self.keys_path))
            self._source = SerialSource(self.inbox)

    def add_post(self, name="north", *, sectors=16, drift=0.0, flash=None):
        settings = post_settings(self.plan, self.keys_path, name)
        register(self.network, self.keys_path, name)
        radio = (
            WioE5(self.network) if self.plan.lorawan else Sx1262(self.air, tcxo_v=self.plan.tcxo_v)
        )
        hardware = FragileHardware(radio, seed=f"{self._seed}/{len(self.cuts)}", sectors=sectors)
        hardware.flash[:] = flash or hardware.flash
        post = Post(settings, hardware, drift=drift)
        self.cuts[post] = []
        self._boot(post)
        return post

    def at(self, time_ms, action, *arguments):
        heapq.heappush(self._events, (time_ms, next(self._order), action, arguments))

    def run(self, seconds):
        end_ms = self.now_ms + 1000 * seconds
        while self._events and self._events[0][0] <= end_ms:
            self.now_ms, _, action, arguments = heapq.heappop(self._events)
            action(*arguments)
        self.now_ms = end_ms

    def act(self, post, action=None, /, **values):
        """Do something on a post and poll it. Returns whether it had power to finish."""
        if post in self._off:
            return False
        post.hardware.now_ms, done = self.now_ms, False
        try:
            if action:
                action(**values)
            done = True
            wait_ms = post.poll()
        except PowerCut:
            self.cut(post)
            return done
        if getattr(post.hardware.radio, "mode", None) == "rx" and wait_ms >= _LISTENING_MS:
            wait_ms = _LISTENING_POLL_MS
        self._due[post] = self.now_ms + wait_ms
        self.at(self._due[post], self._wake, post, self._due[post])
        self.follow_frames()
        return True

    def detect(self, post, **call):
        return self.act(post, post.detect, **call)

    def cut(self, post):
        if post not in self._off:
            self._off.add(post)
            self.cuts[post].append(self.time)
            post.hardware.radio.power_on(self.now_ms)
            self.at(self.now_ms + self.off_ms(), self._boot, post)

    def _boot(self, post):
        self._off.discard(post)
        self.act(post, post.boot)

    def _wake(self, post, due_ms):
        if self._due[post] == due_ms:
            self.act(post)

    def follow_frames(self):
        for sent in self.air.log[self._aired :]:
            self.at(sent.end_ms + 1, self._hear, sent)
        for frame in self.network.received[self._published :]:
            self.at(frame.end_ms, self.publish, frame)
        self._aired, self._published = len(self.air.log), len(self.network.received)

    def inject(self, transmission):
        self.air.send(transmission)
        self.follow_frames()

    def publish(self, frame):
        server = (lorawan.things_stack, lorawan.chirpstack)[frame.dev_eui[-1] & 1]
        document = server(frame, START + frame.end_ms / 1000)[1]
        self.inbox.take_uplink(parse_uplink(document, self.time))
        self._judge()

    def _judge(self):
        self.gateway.judge_detections()

    def _hear(self, sent):
        if sent.sender is not self.receiver.hardware.radio:
            self.poll_receiver()
        for post in self.cuts:
            if post.hardware.radio.mode == "rx":
                self.act(post)

    def poll_receiver(self, reply=b""):
        board, hardware = self.receiver, self.receiver.hardware
        hardware.now_ms = self.now_ms
        board.write(reply)
        wait_ms, heard = board.poll(), board.read()
        if self.up and heard and (answer := self._source.receive(heard)):
            self._judge()
            self.at(self.now_ms + _COMMIT_MS, self.poll_receiver, answer)
        if hardware.radio.mode == "rx" and wait_ms >= _LISTENING_MS:
            wait_ms = _COMMIT_MS if reply else _RECEIVER_POLL_MS
        elif hardware.radio.mode == "tx":
            wait_ms = max(wait_ms, self.air.log[-1].end_ms - self.now_ms)
        self._due[board] = self.now_ms + wait_ms
        self.at(self._due[board], self._wake_receiver, self._due[board])
        self.follow_frames()

    def _wake_receiver(self, due_ms):
        if self._due[self.receiver] == due_ms:
            self.poll_receiver()

    def calls(self, post):
        """How many the store holds, one by one or in summaries."""
        sql = "SELECT coalesce(sum(calls), 0) FROM detections WHERE post = ?"
        return self.store.query(sql, post.name)[0][0]

    def transmissions(self, post):
        """The start and end of each, in milliseconds."""
        radio = post.hardware.radio
        if self.plan.lorawan:
            eui = bytes.fromhex(radio.settings["dev_eui"])
            sent = [each for each in self.network.sent if each.dev_eui == eui]
        else:
            sent = [each for each in self.air.log if each.sender is radio]
        return [(each.start_ms, each.end_ms) for each in sent]


def most_airtime_s(transmissions, window_s):
    """In any window. A frame that the window only touches counts whole."""
    most = total = first = 0
    for start_ms, end_ms in transmissions:
        total += end_ms - start_ms
        while transmissions[first][1] < start_ms - 1000 * window_s:
            total -= transmissions[first][1] - transmissions[first][0]
            first += 1
        most = max(most, total)
    return most / 1000
