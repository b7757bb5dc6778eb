"""Metrics and logs."""

import json
import re
import shutil
import subprocess

import grpc
import pytest

import riffle
from support import ROOT, Server, eventually
from support.model import normal
from support.plain_client import Stream, connect, echo_plan, pb


def test_metrics_follow_the_calls():
    with Server(metrics_listen="127.0.0.1:0", memory_limit="16MiB") as server:
        series = set(server.metrics())
        r = riffle.connect(server.tcp)
        held = r.put(normal(1 << 20))
        r.topk(held, 10).values.numpy()
        with pytest.raises(riffle.NotFound):
            r.tensor('x"} 1')
        want = {
            'riffle_calls_total{code="NOT_FOUND",method="List"}': 1,
            'riffle_calls_total{code="OK",method="RunStream"}': 1,
            'riffle_phase_seconds_count{phase="compute"}': 3,
            'riffle_phase_seconds_count{phase="download"}': 3,
            'riffle_tensor_bytes_total{direction="in"}': 4 << 20,
            'riffle_tensor_bytes_total{direction="out"}': 40,
            "riffle_memory_resident_bytes": 4 << 20,
            "riffle_serving": 1,
        }
        assert eventually(lambda: want.items() <= server.metrics().items())

        stub = connect(server.tcp)
        first, second = (Stream(stub.RunStream, pb.RunStreamRequest) for _ in range(2))
        first.ask(plan=echo_plan(8 << 20))
        second.send(plan=echo_plan(8 << 20))
        assert eventually(lambda: server.metrics()["riffle_queued_calls"] == 1)
        assert set(server.metrics()) == series
        for call in (first, second):
            call.responses.cancel()


def test_alerts_use_metrics_that_exist():
    with Server(metrics_listen="127.0.0.1:0") as server:
        text = server.scrape()
    used = set(re.findall(r"riffle_\w+", (ROOT / "deploy/prometheus/alerts.yml").read_text()))
    assert used
    assert used <= set(re.findall(r"^\w+", text, re.MULTILINE))
    if shutil.which("promtool"):
        ours = [line for line in text.splitlines() if "riffle_" in line]
        subprocess.run(
            ["promtool", "check", "metrics"], input="\n".join([*ours, ""]), text=True, check=True
        )


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_client_s_text_stays_text_in_the_log_and_its_token_stays_out(log_format, tmp_path, capfd):
    token, guess = "t" * 32, "g" * 32
    (tmp_path / "tokens").write_text(f"{token} ads")
    with Server(
        tokens_file=tmp_path / "tokens", log_level="debug", log_format=log_format
    ) as server:
        for secret in (token, guess):
            request = pb.ListRequest(name='\033[2J\n"level":"error" {}%s')
            with pytest.raises(grpc.RpcError):
                connect(server.tcp).List(request, metadata=[("authorization", f"Bearer {secret}")])
    log = capfd.readouterr().err
    lines = [line for line in log.splitlines() if "a call failed" in line]
    assert (len(lines), "\033" in log, token in log, guess in log) == (2, False, False, False)
    if log_format == "json":
        first = json.loads(lines[0])
        assert (first["level"], first["code"], first["tenant"]) == ("debug", "NOT_FOUND", "ads")
