"""`--share` between two network namespaces, which this test makes and joins to nothing else."""

import shutil
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import Error, expect

SERVER, COLLEAGUE = "192.168.77.1", "192.168.77.2"
NEW_NETWORK = ["unshare", "--user", "--map-root-user", "--net"]


def inside(holder):
    return ["nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"]


@pytest.fixture
def machines():
    """The words that run a command on the owner's machine, and on the colleague's."""
    if not all(map(shutil.which, ["unshare", "nsenter", "ip"])):
        pytest.skip("this needs util-linux and iproute2")
    if subprocess.run([*NEW_NETWORK, "ip", "link", "add", "type", "veth"], capture_output=True).returncode:
        pytest.skip("this user may not make network namespaces")
    with ExitStack() as stack:

        def hold(*words):
            """A process that keeps its namespace until its input closes."""
            words = [*words, "sh", "-c", "echo; exec cat"]
            holder = stack.enter_context(
                subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            holder.stdout.readline()
            return holder

        def ip(holder, *lines):
            subprocess.run(
                [*inside(holder), "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True
            )

        owner = hold(*NEW_NETWORK)
        colleague = hold(*inside(owner), "unshare", "--net")
        ip(owner, f"link add wire type veth peer name wire netns {colleague.pid}")
        for holder, address in ((owner, SERVER), (colleague, COLLEAGUE)):
            ip(holder, f"address add {address}/24 dev wire", "link set wire up", "link set lo up")
        yield inside(owner), inside(colleague)


def test_a_colleague_labels_from_another_machine(machines, command, project, launch_browser, visit):
    owner, colleague = machines
    running = command("-p", project.path, "--share", "--owner", "ana", "--by", "bo", prefix=owner)
    bo = running.people[1]
    assert bo.site.startswith(f"http://{SERVER}:")

    page = visit(bo, browser=launch_browser(prefix=colleague))
    assert not page.evaluate("isSecureContext")  # plain HTTP takes some of a browser's functions away
    row = page.press("2")
    page.saved()
    assert project.history()[["id", "label", "by"]].to_numpy().tolist() == [[row, "bug", "bo"]]
    assert page.goto(bo.site).status == 403

    running.kill()
    command("-p", project.path, prefix=owner, port=None)  # the same port, but without --share
    with pytest.raises(Error, match="ERR_CONNECTION_REFUSED"):
        page.goto(bo.link)


def test_the_owner_opens_a_running_page_to_the_network(machines, command, project, launch_browser, visit):
    owner, colleague = machines
    ana, bo = command("-p", project.path, "--owner", "ana", "--by", "bo", prefix=owner).people
    setup = visit(ana, "#setup", browser=launch_browser(prefix=owner))
    link, page = bo.link.replace("127.0.0.1", SERVER), launch_browser(prefix=colleague).new_page()
    with pytest.raises(Error, match="ERR_CONNECTION_REFUSED"):
        page.goto(link)
    setup.button("Open to the network").click()
    expect(setup.get_by_label("Link of bo")).to_have_value(link)
    page.goto(link)
    expect(page.locator("article")).to_be_visible()
    setup.button("Close to the network").click()
    expect(page.locator("#trouble")).to_be_visible()
