import pytest

from earpost.boards.keys import enrol
from earpost.gateway.config import (
    Battery,
    Calls,
    Config,
    Deaf,
    Mqtt,
    Outage,
    Place,
    Quiet,
    Webhook,
    load_config,
)
from earpost.gateway.names import check_posts
from earpost.gateway.outputs.recipients import recipients
from earpost.site.listen import listen
from earpost_codegen.errors import EarpostError


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (Webhook(url="http://example.invalid/s3cret"), "unencrypted"),
        (Webhook(url="https://me:s3cret@example.invalid/"), "holds a password"),
        (Webhook(url="file:///s3cret"), "must be like"),
        (Webhook(url="https://me:s3cret/x@example.invalid"), "must be like"),
        (Webhook(url_env="https://example.invalid/s3cret"), "environment variable"),
        (Webhook(url="https://example.invalid", token_env="NOT_SET"), "NOT_SET"),
        (Mqtt(url="mqtt://example.invalid/alerts"), "unencrypted"),
        (Mqtt(url="mqtts://me:s3cret@example.invalid/alerts"), "holds a password"),
        (Mqtt(url="mqtts://example.invalid/alerts/#"), "no topic"),
        (Mqtt(url="mqtts://example.invalid"), "no topic"),
        (Mqtt(url="mqtts://example.invalid/alerts", ca_file="absent.pem"), "absent.pem"),
    ],
)
def test_an_unsafe_output_is_refused_before_any_connection_and_names_no_secret(output, cause):
    with pytest.raises(EarpostError, match=cause) as error:
        recipients(Config(outputs={"out": output}))
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[rules.a]\nkind = "calls"\nwithin = 300', "within"),
        ('[rules.a]\nkind = "calls"\noutputs = ["sms"]', r"\[outputs.sms\]"),
        ("[posts.north]\nlatitude = 2.5", "both latitude and longitude"),
        ("[posts.north]\nlatitude = 137\nlongitude = 2", "latitude"),
        ('[posts.a]\n[posts.ford]\nlatitude = "2"\n[posts.c]', r"posts\.ford\.latitude"),
        ('[outputs.a]\nkind = "webhook"', r"url.*outputs\.a"),
        (
            '[outputs.a]\nkind = "earthranger"\nurl = "u"\nevent_type = "e"\npriority = 5',
            "priority",
        ),
        ('zone = "Nairobi"', "'Nairobi' is no zone"),
        ('hours = "18:00-06:00"', "hours need their zone"),
        ('zone = "UTC"\n[rules.a]\nkind = "calls"\nhours = "dusk"', "dusk"),
        ('[rules.a]\nkind = "daily"\nat = "25:00"', "25:00"),
        ('text = "{place}"', "unknown {place}"),
        ('[text]\nquiet = "{name.__class__}"', "unknown {name.__class__}"),
        ('text = "{name"', "stray brace"),
    ],
)
def test_a_mistake_in_the_gateways_file_is_named(tmp_path, text, cause):
    (path := tmp_path / "gateway.toml").write_text(text)
    with pytest.raises(EarpostError, match=f"gateway.toml.*{cause}"):
        load_config(path)


def test_a_default_rule_stays_unless_the_file_has_one_of_its_kind(tmp_path):
    (path := tmp_path / "gateway.toml").write_text('[rules.quiet]\nkind = "calls"\ncalls = 2')
    assert set(load_config(path).rules.values()) == {
        Calls(calls=2),
        Quiet(),
        Deaf(),
        Battery(),
        Outage(),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[rules.a]\nkind = "calls"\nlabels = ["elephant"]', "class 'elephant'.*from rumble"),
        ('[rules.a]\nkind = "quiet"\nposts = ["nowhere"]', "'nowhere', which is no post"),
        ("[posts.north-frod]", r"north-frod\] matches no post, and 'north-ford'"),
        ("[posts.North-ford]", "matches no post"),
        ('radio = {region = "EU868"}\n[posts.south]', r"south\] has no key"),
    ],
)
def test_a_name_that_matches_nothing_stops_listen_at_the_start(tmp_path, text, cause):
    enrol(tmp_path / "keys.toml", "north-ford", ["rumble"])
    (path := tmp_path / "site.toml").write_text(text)
    with pytest.raises(EarpostError, match=f"site.toml.*{cause}"):
        listen(
            tmp_path / "calls.db",
            [str(tmp_path / "port")],
            config=path,
            keys=tmp_path / "keys.toml",
        )


def test_a_new_post_and_a_places_name_are_no_mistakes():
    posts = {"post-12": Place(name="North gate"), "bridge": Place()}
    rules = {"a": Calls(posts=("north GATE", "post-11", "bridge"))}
    check_posts(Config(posts=posts, rules=rules), {"post-11"})
    with pytest.raises(EarpostError, match="post-11"):
        check_posts(Config(posts=posts, rules=rules), set())
