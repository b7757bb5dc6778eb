"""TLS, tokens, certificates, and what one tenant can learn of another."""

import concurrent.futures
import pickle
import subprocess

import grpc
import numpy as np
import pytest

import riffle
from support import BIN, Server, eventually
from support.certificates import Authority
from support.cli import run
from support.model import assert_same, normal
from support.plain_client import Stream, connect, echo_plan, pb

ADS, ADS_NEW, SEARCH = "a" * 32, "n" * 32, "s" * 32


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    path = tmp_path_factory.mktemp("tokens") / "tokens"
    lines = ["\ufeff# who", f"{ADS} ads 8MiB", "", f" {ADS_NEW}\tads 8MiB # next", SEARCH]
    path.write_text("\r\n".join(lines))
    return path


@pytest.fixture(scope="module")
def secured(authority, tokens):
    with Server(tokens_file=tokens, memory_limit="1GiB", **authority.server_flags()) as server:
        yield server


@pytest.fixture
def as_tenant(secured, authority):
    return lambda token: riffle.connect(secured.tcp, token=token, ca_file=authority.file)


def test_large_tensors_over_tls(as_tenant):
    x = normal(1 << 22)
    with as_tenant(SEARCH) as r, r.trace() as trace:
        assert_same(r.sort(x), np.sort(x))
    assert trace.calls[0].attempts == 1


@pytest.mark.parametrize(("token", "cause"), [(None, "needs a token"), (ADS[1:], "does not know")])
def test_every_method_needs_a_token(as_tenant, secured, token, cause):
    for r in (as_tenant(token), riffle.connect(secured.unix, token=token)):
        for call in (r.info, r.list, lambda r=r: r.sort([1]), lambda r=r: r.put(normal(1 << 20))):
            with pytest.raises(riffle.Unauthenticated, match=cause) as raised:
                call()
            assert not raised.value.retryable
    stub = connect(secured.unix)
    for call in (
        lambda: stub.Release(pb.ReleaseRequest()),
        lambda: stub.Renew(pb.RenewRequest()),
        lambda: Stream(stub.Join, pb.JoinRequest).ask(ticket={"call_id": b"x"}),
    ):
        with pytest.raises(grpc.RpcError) as raised:
            call()
        assert raised.value.code() == grpc.StatusCode.UNAUTHENTICATED
    run(f"health --server {secured.unix}")


def test_a_server_that_is_not_vouched_for_gets_nothing(secured, tmp_path):
    for options in ({"ca_file": Authority(tmp_path).file}, {"tls": True}, {}):
        with pytest.raises(riffle.Unavailable):
            riffle.connect(secured.tcp, token=ADS, **options).info()


def test_tenants_have_their_own_tensors(as_tenant, secured):
    with as_tenant(ADS) as ads, as_tenant(SEARCH) as search:
        ads.put([1], name="x")
        assert (search.list(), search.info().memory_resident) == ([], 0)
        search.put([2], name="x")
        assert as_tenant(ADS_NEW).tensor("x").numpy() == [1]

        stub = connect(secured.unix)
        mine, theirs = ([("authorization", f"Bearer {token}")] for token in (ADS, SEARCH))
        stolen = stub.List(pb.ListRequest(), metadata=mine).tensors[0].resident
        assert stub.Release(pb.ReleaseRequest(tensors=[stolen]), metadata=theirs).released == 0
        plan = {"inputs": [{"resident": stolen}], "outputs": [{"value": {"input": 0}}]}
        with pytest.raises(grpc.RpcError) as raised:
            stub.Run(pb.RunRequest(plan={**plan, "release": [stolen.handle]}), metadata=theirs)
        assert raised.value.code() == grpc.StatusCode.NOT_FOUND
        assert (ads.tensor("x").numpy(), search.tensor("x").numpy()) == ([1], [2])
        for r in (ads, search):
            r.tensor("x").release()


def test_a_tenant_cannot_join_another_one_s_call(secured):
    stub = connect(secured.unix)
    call = Stream(stub.RunStream, pb.RunStreamRequest, token=ADS)
    ticket = {"call_id": call.ask(plan=echo_plan(8)).admitted.call_id}
    assert Stream(stub.Join, pb.JoinRequest, token=ADS_NEW).ask(ticket=ticket).HasField("joined")
    with pytest.raises(grpc.RpcError, match="no such call"):
        Stream(stub.Join, pb.JoinRequest, token=SEARCH).ask(ticket=ticket)
    call.responses.cancel()


def test_a_quota_covers_tensors_and_calls(as_tenant):
    x = np.zeros(5 << 20, np.uint8)
    with as_tenant(ADS) as ads, as_tenant(SEARCH) as search:
        assert eventually(lambda: ads.info().memory_used == 0)
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            assert all(best.indices == [0] for best in pool.map(ads.topk, [x] * 6, [1] * 6))
        held = ads.put(x)
        with pytest.raises(riffle.ResourceExhausted, match="tenant's quota is 8 MiB") as raised:
            ads.topk(x, 1)
        assert not raised.value.retryable
        assert search.topk(x, 1).indices == [0]
        held.release()
        assert eventually(lambda: ads.info().memory_used == 0)
        assert (ads.info().memory_limit, search.info().memory_limit) == (8 << 20, 1 << 30)


def test_each_certificate_is_a_tenant(authority, tmp_path):
    with Server(tls_client_ca=authority.file, **authority.server_flags()) as server:

        def holding(certificate=None, key=None, **options):
            files = {"ca_file": authority.file, "cert_file": certificate, "key_file": key}
            return riffle.connect(server.tcp, **files, **options)

        holding(*authority.issue("one")).put([1], name="x")
        assert holding(*authority.issue("other")).list() == []
        assert holding(*authority.issue("one")).tensor("x").numpy() == [1]
        for files in ((), Authority(tmp_path).issue("one")):
            with pytest.raises(riffle.Unavailable):
                holding(*files).list()


def test_credentials_come_from_the_environment_and_survive_pickling(
    secured, authority, as_tenant, monkeypatch
):
    assert pickle.loads(pickle.dumps(as_tenant(ADS))).info().memory_limit == 8 << 20
    monkeypatch.setenv("RIFFLE_TOKEN", ADS + "\n")
    assert f"memory_limit,{8 << 20}" in run(
        f"info --server {secured.tcp} --ca-file {authority.file}"
    )
    monkeypatch.setenv("RIFFLE_CA_FILE", str(authority.file))
    r = riffle.connect(secured.tcp)
    assert r.sort([2, 1]).tolist() == [1, 2]
    assert ADS.encode() not in pickle.dumps(r)


def test_a_private_server_ignores_a_public_one_s_settings(tokens, monkeypatch):
    monkeypatch.setenv("RIFFLE_TOKENS_FILE", str(tokens))
    with riffle.start("cpu") as r:
        assert r.sort([2, 1]).tolist() == [1, 2]


def test_bad_credentials_are_explained(tokens):
    for options, cause in (
        ({"token": "two words"}, "has a blank"),
        ({"ca_file": "absent.pem"}, "No such file"),
        ({"ca_file": tokens}, "holds no CERTIFICATE"),
        ({"cert_file": tokens}, "both cert_file and key_file"),
    ):
        with pytest.raises(riffle.InvalidArgument, match=cause):
            riffle.connect("127.0.0.1:1", **options)


def refusal(*flags):
    command = [BIN / "riffle-server", "--device=cpu", "--listen=127.0.0.1:0", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert (done.returncode != 0, done.stdout) == (True, "")
    return done.stderr


def test_half_a_defence_does_not_open_the_network(authority, tokens):
    certificate, key = authority.issue("server")
    tls = ["--tls-cert", certificate, "--tls-key", key]
    for flags in (tls, ["--tokens-file", tokens]):
        assert "or else --insecure" in refusal("--listen=0.0.0.0:0", *flags)
    assert "or else --insecure" in refusal("--metrics-listen=0.0.0.0:0")
    assert "both --tls-cert and --tls-key" in refusal("--tls-client-ca", certificate)
    assert "not the certificate's" in refusal(*tls[:3], authority.issue("other")[1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nobody", "has no token"),
        (f"\nads {ADS}", "line 2: it must start with a token"),
        (f"{ADS} 8GiB", "a quota comes after the name"),
        (f"{ADS} ads {SEARCH}", "must be a size"),
        (f"{ADS} ads 8 GiB", "TOKEN [TENANT [QUOTA]]"),
        (f"{ADS} ads\n{ADS} search", "line 2 repeats a token"),
        (f"{ADS} ads 1GiB\n{SEARCH} ads", "another quota"),
    ],
)
def test_a_bad_file_of_tokens_is_explained_but_never_quoted(tmp_path, text, cause):
    (tmp_path / "tokens").write_text(text)
    message = refusal("--tokens-file", tmp_path / "tokens")
    assert (cause in message, ADS in message, SEARCH in message) == (True, False, False)
