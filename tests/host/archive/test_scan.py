import csv
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile

from earpost.archive import scan as archive
from earpost.archive.tables import write_detections
from earpost.detection import detect_file
from earpost.io.audio.reading import find_audio
from earpost.io.dataset import load_dataset
from earpost.io.tables import read_labels
from earpost.model import Model
from earpost.parallel import run_all
from earpost_codegen.errors import EarpostError
from support.cli import COMMAND, earpost
from support.detector import small_model
from support.recordings import comment, gap, noise, save, wav_bytes


def rows(path, delimiter="\t"):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter=delimiter))


def scan(*paths, **options):
    return archive.scan(small_model(), find_audio(paths), **{"jobs": 1} | options)


@pytest.fixture
def recording(scenes):
    return find_audio([scenes])[0]


def test_any_jobs_write_the_kernel_s_detections(model_file, scenes, tmp_path, monkeypatch):
    monkeypatch.setattr("earpost.archive.streams.BATCH_FRAMES", 1)
    for jobs in (1, 3):
        earpost("detect", model_file, scenes, "-j", jobs, "-o", tmp_path / f"{jobs}.txt")
    assert (tmp_path / "1.txt").read_bytes() == (tmp_path / "3.txt").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1.txt", "3.txt"]
    written = [(row["Begin File"], row["File Offset (s)"]) for row in rows(tmp_path / "1.txt")]
    assert written and written == [
        (path.name, f"{found.start_s:.4f}")
        for path in find_audio([scenes])
        for found in detect_file(small_model(), path)
    ]


@pytest.mark.system
def test_dask_writes_the_same_table(model_file, scenes, tmp_path):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "bad.wav").write_text("not sound")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for name, *options in (["one"], ["dask", "--scheduler", cluster.scheduler_address]):
            command = [*COMMAND, "detect", model_file, scenes, "bad.wav", "-o", name, *options]
            result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
            assert result.returncode == 1 and "bad.wav: is damaged" in result.stderr
        # The outlines, the short scenes as one batch, and the bad file.
        assert cluster.scheduler.task_prefixes["attempt"].state_counts["memory"] == 3
    assert rows(tmp_path / "one") and rows(tmp_path / "dask") == rows(tmp_path / "one")


def test_bad_files_are_listed_and_the_rest_are_done(model_file, recording, tmp_path):
    (tmp_path / "a.wav").write_bytes(b"RIFF nonsense")
    (tmp_path / "b.wav").touch()
    (tmp_path / "header_only.wav").write_bytes(wav_bytes([]))
    save(tmp_path / "slow.wav", noise(10, 100), 100)
    shutil.copy(recording, tmp_path / "z.wav")
    command = [*COMMAND, "detect", model_file, tmp_path, "-o", tmp_path / "out.txt"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "3 files failed" in result.stderr
    for words in ("a.wav: is damaged", "b.wav: is empty", "slow.wav: its sample rate of 100 Hz"):
        assert words in result.stderr
    assert {row["Begin File"] for row in rows(tmp_path / "out.txt")} == {"z.wav"}


def test_a_killed_run_goes_on_without_redoing_files(model_file, scenes, tmp_path):
    folder = shutil.copytree(scenes, tmp_path / "audio")
    output, checkpoint = tmp_path / "out.txt", tmp_path / ".out.txt.resume"
    earpost("detect", model_file, folder, "-o", tmp_path / "whole.txt")
    files = find_audio([folder])
    long = tmp_path / "long.wav"  # weeks of silence, so that the run cannot end first
    long.write_bytes(wav_bytes([]))
    os.truncate(long, 2**32)
    command = [*COMMAND, "detect", model_file, *files[:2], long, "-j", "1", "-o", output]
    with subprocess.Popen(command) as run:
        while not (checkpoint.exists() and checkpoint.read_bytes().count(b"\n") == 2):
            assert run.poll() is None
            time.sleep(0.01)
        run.kill()
    assert not output.exists()
    with checkpoint.open("ab") as file:
        file.write(b'\n["half a li')
    for path in files[:2]:  # spoilt behind the checkpoint's back: reading them again would fail
        status = path.stat()
        path.write_bytes(bytes(status.st_size))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "2 from an earlier run" in earpost("detect", model_file, folder, "-o", output)
    assert output.read_bytes() == (tmp_path / "whole.txt").read_bytes()
    assert not checkpoint.exists()


def test_a_changed_file_or_setting_is_not_resumed(scenes, tmp_path):
    folder, checkpoint = shutil.copytree(scenes, tmp_path / "audio"), tmp_path / "checkpoint"
    scan(folder, checkpoint=checkpoint)
    save(find_audio([folder])[0])
    assert scan(folder, checkpoint=checkpoint).resumed == 3
    assert scan(folder, checkpoint=checkpoint, channel=1).resumed == 0


def test_what_a_survey_beside_the_output_has_heard_is_not_heard_again(model_file, scenes, tmp_path):
    earpost("survey", model_file, scenes, "-o", tmp_path / "survey", "-j", 1)
    said = earpost("detect", model_file, scenes, "-o", tmp_path / "calls.txt")
    assert "4 from an earlier run" in said


def test_a_crashing_decoder_costs_only_its_own_file():
    results = dict(run_all(signal.raise_signal, [0, signal.SIGKILL, signal.SIGCONT], jobs=2))
    assert "died" in str(results.pop(signal.SIGKILL))
    assert results == {0: None, signal.SIGCONT: None}


def test_files_of_one_name_stay_apart_in_every_format(scenes, tmp_path):
    for site, path in zip("ab", find_audio([scenes]), strict=False):
        (tmp_path / site).mkdir()
        shutil.copy(path, tmp_path / site / "=x.wav")
    found = scan(tmp_path)
    wanted = [[round(d.start_s, 4) for d in heard.detections] for heard in found.heard.values()]
    assert wanted[0] != wanted[1]
    for name, form in (("out.txt", "raven"), ("out.csv", "csv")):
        write_detections(tmp_path / name, small_model(), found, form)
        recordings = load_dataset(tmp_path / name).recordings
        assert [[label.start_s for label in each.labels] for each in recordings] == wanted
    write_detections(tmp_path / "tracks", small_model(), found, "audacity")
    tables = [read_labels(tmp_path / "tracks" / site / "=x.wav.earpost.txt") for site in "ab"]
    assert [[row.label.start_s for row in table.rows] for table in tables] == wanted


def test_a_triggered_recording_has_true_offsets_and_clock_times(recording, tmp_path):
    samples, rate_hz = soundfile.read(recording, dtype="int16")
    header = comment("Recorded at 23:00:00 31/12/2023 (UTC+3) by AudioMoth 1")
    path = tmp_path / "20231231_230000T.WAV"
    silence = gap(3600 * rate_hz // 256)
    path.write_bytes(wav_bytes(np.concatenate([silence, samples]), rate_hz, before=header))
    found = scan(path)
    write_detections(tmp_path / "out.csv", small_model(), found, "csv")
    row, first = rows(tmp_path / "out.csv", ",")[0], detect_file(small_model(), recording)[0]
    assert float(row["start_s"]) == pytest.approx(3600 + first.start_s, abs=1e-3)
    assert row["clock_time"] == f"2024-01-01T00:00:{first.start_s:06.3f}+03:00"
    assert "a trigger dropped 60.0 min" in str(found)


def test_a_table_for_each_recording_counts_from_its_own_start(scenes, tmp_path):
    found = scan(scenes)
    write_detections(tmp_path, small_model(), found, "raven-files")
    write_detections(tmp_path, small_model(), found, "audacity")
    for path, heard in found.heard.items():
        table = rows(tmp_path / f"{path.name}.earpost.selections.txt")
        starts = [float(row["Begin Time (s)"]) for row in table]
        assert starts == pytest.approx([each.start_s for each in heard.detections], abs=1e-4)
        scores = [round(float(row["Score"]) * 2**16) for row in table]
        assert scores == [round(each.score * 2**16) for each in heard.detections]
        lines = (tmp_path / f"{path.name}.earpost.txt").read_text().splitlines()
        assert lines[1::2] == ["\\\t{:.1f}\t{:.1f}".format(*small_model().band_hz)] * len(table)


@pytest.mark.parametrize("form", ["raven", "csv", "raven-files", "audacity"])
def test_an_edited_table_is_not_written_over(scenes, tmp_path, form):
    model, output = Model.of(small_model()), tmp_path / "calls"
    for threshold in (0.9, None):
        model.detect(scenes, output=output, format=form, threshold=threshold, jobs=1)
    table = max(output.iterdir(), key=os.path.getsize) if output.is_dir() else output
    edited = "".join(table.read_text().splitlines(keepends=True)[:-2])
    table.write_text(edited)
    with pytest.raises(EarpostError, match=f"{table.name}: holds results that were edited"):
        model.detect(scenes, output=output, format=form, jobs=1)
    assert table.read_text() == edited


def test_an_edited_table_of_clips_is_not_written_over(scenes, tmp_path):
    model, table = Model.of(small_model()), tmp_path / "clips.csv"
    for _ in range(2):
        model.classify(scenes, output=table)
    table.write_text(table.read_text().replace(",rumble,", ",truck,", 1))
    with pytest.raises(EarpostError, match="holds results that were edited"):
        model.classify(scenes, output=table)


def test_a_hissing_channel_hides_no_call_and_the_table_names_a_chosen_one(recording, tmp_path):
    model, (samples, rate_hz) = Model.of(small_model()), soundfile.read(recording)
    stereo = np.stack([noise(30, rate_hz) / 4000, samples / 20], axis=1)
    path = save(tmp_path / "a.wav", stereo, rate_hz, subtype="FLOAT")
    alone = model.detect(path, channel=2, output=tmp_path / "out.txt")
    assert alone and model.detect(path) == alone
    assert [x.span for x in model.detect(stereo, rate_hz=rate_hz)] == [x.span for x in alone]
    assert {row["Channel"] for row in rows(tmp_path / "out.txt")} == {"2"}


def test_every_second_is_heard_or_named_as_not_heard(recording, tmp_path):
    samples, rate_hz = soundfile.read(recording)
    save(tmp_path / "zeros.wav", np.zeros(3 * rate_hz), rate_hz)
    save(tmp_path / "dies.wav", np.r_[samples, np.full(20 * rate_hz, 0.1)], rate_hz)
    (tmp_path / "site").symlink_to(tmp_path / "unmounted")
    (tmp_path / ".mount").mkdir()
    (tmp_path / "other site").symlink_to(tmp_path / ".mount")
    flac = save(tmp_path / "sector.flac", np.r_[noise(40, rate_hz) / 2**22, samples], rate_hz)
    intact = detect_file(small_model(), flac)
    data = bytearray(flac.read_bytes())
    data[9000:9512] = bytes(512)
    flac.write_bytes(data)
    found = scan(tmp_path)
    failed = {path.name: line for path, line in found.failed.items()}
    assert failed.keys() == {"zeros.wav", "site", "other site", "sector.flac"}
    assert "its 3.0 s is not heard" in failed["zeros.wav"]
    assert "Is its disk mounted?" in failed["site"] and "mounted" in failed["other site"]
    assert found.heard.keys() == {tmp_path / "dies.wav", flac}
    assert found.heard[tmp_path / "dies.wav"].unheard == ((30, 50),)
    assert f"{found.heard[flac].unheard_s:.1f} s is not heard" in failed["sector.flac"]
    assert 0 < found.heard[flac].unheard_s < 6
    starts = [each.start_s for each in found.heard[flac].detections]
    assert intact and starts == pytest.approx([each.start_s for each in intact], abs=0.3)


def test_detect_file_refuses_audio_without_the_band(tmp_path):
    with pytest.raises(EarpostError, match="sample rate of 100 Hz removes"):
        detect_file(small_model(), save(tmp_path / "a.wav", noise(10, 100), 100))


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_script_without_a_main_guard_uses_several_processes(model_file, scenes, tmp_path, start):
    script = tmp_path / "script.py"
    script.write_text(
        f"import earpost, earpost.parallel as p; p.START = {start!r}; p.cores = lambda: 2\n"
        "import earpost.archive.streams as streams; streams.BATCH_FRAMES = 1\n"
        f"calls = earpost.load_model({str(model_file)!r}).detect({str(scenes)!r})\n"
        "import os; print(len(calls), 'concurrent.futures.process' in os.sys.modules)\n"
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    count = sum(len(heard.detections) for heard in scan(scenes).heard.values())
    assert (result.stdout, result.stderr) == (f"{count} True\n", "")


@pytest.mark.system
def test_a_cluster_that_starts_with_no_workers_is_given_work():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        assert dict(run_all(abs, [-1, -2], scheduler=cluster.scheduler_address)) == {-1: 1, -2: 2}


def test_a_rate_that_costs_part_of_the_band_is_remarked_on(tmp_path):
    (remark,) = scan(save(tmp_path / "a.wav", noise(10, 250), 250)).remarks()
    assert "250 Hz removes 52% of the band" in remark


def test_detect_loads_no_heavy_library(model_file, recording, tmp_path):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "detect", model_file, recording]
    result = subprocess.run([*command, "-o", tmp_path / "o.txt"], capture_output=True, text=True)
    loaded = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "numpy" in loaded and not loaded & {"scipy", "sklearn", "matplotlib"}
