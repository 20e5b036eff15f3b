import socket

import psutil
import pytest

from amanu.testing import call

QUESTION = call("ask_human", inquire="Which colour?")


def test_everything_listens_on_loopback_only(server):
    sockets = [c for pid in server.pids.values() for c in psutil.Process(pid).net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_mistake_stops_the_start_with_its_cause(server, make_server):
    fresh = make_server()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        in_use = fresh.command("--port", port)
    url = server.database_url.replace("amanu:", "amanu:wrong-")
    for done, cause in [
        (in_use, "Address already in use"),
        (server.command(), "already running"),
        (fresh.command(AMANU_MODEL=""), "Name a model"),
        (fresh.command("--port", 0, AMANU_DATABASE_URL=url), "password authentication failed"),
        (fresh.command("--add-user", "../x"), "cannot be a user's name"),
    ]:
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
        assert "wrong-" not in done.stderr


def test_a_second_launcher_joins_with_the_urls_and_the_shared_folder(
    server, make_server, new_thread, monkeypatch
):
    thread, second = new_thread(QUESTION, "Done.").run(), make_server()
    urls = {"AMANU_DATABASE_URL": server.database_url, "AMANU_REDIS_URL": server.redis_url}
    second.start("--shared", server.data / "shared", "--workers", 1, **urls)
    assert list(second.pids) == ["Worker 1"]
    monkeypatch.setattr(server, "urls", second.urls)
    assert thread.run(resume="Blue").answer == "Done."
    assert second.stop() == 0


@pytest.mark.timeout(400)
def test_a_stop_ends_every_process_and_a_start_carries_on(server, new_thread, gate, is_gone):
    waiting = new_thread(QUESTION, "Done.").run()
    running = new_thread(thinking := gate("Finished."))
    run, token = running.start(), server.token()
    assert thinking.reached.wait(90)
    processes = psutil.Process(server.process.pid).children(recursive=True)
    assert server.stop() == 0
    assert [each for each in processes if not is_gone(each.pid)] == []

    thinking.opened.set()
    server.start("--idle", 3)
    assert server.token() == token
    assert waiting.run(resume="Blue").answer == "Done."
    assert (running.end_of(run)["status"], running.answer) == ("success", "Finished.")


def test_the_workers_run_the_versions_that_the_other_tests_use(checkout):
    """If this fails, run deploy/pin."""
    main, deploy = (
        {line.split()[0] for line in (checkout / name).read_text().splitlines()}
        for name in ("constraints.txt", "deploy/constraints.txt")
    )
    names = {pin.partition("==")[0] for pin in main}
    assert {pin for pin in deploy - main if pin.partition("==")[0] in names} == set()
