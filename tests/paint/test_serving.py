import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

from benchmarks.measure import BAYESIGHT

# Stands in for the user's browser, which Python finds through $BROWSER.
FETCH = """#!{python}
import sys, urllib.request
page = urllib.request.build_opener(urllib.request.ProxyHandler(dict())).open(sys.argv[1])
print("opened", sys.argv[1], page.url, b"page.js" in page.read(), flush=True)
"""


@pytest.mark.skipif(os.name == "nt", reason="it needs a script that runs by its first line")
def test_the_browser_is_opened_with_a_ticket_that_works_once(image, tmp_path):
    (browser := tmp_path / "browser").write_text(FETCH.format(python=sys.executable))
    browser.chmod(0o700)
    command, settings = [*BAYESIGHT, "paint", image], os.environ | {"BROWSER": str(browser)}
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed, _, opened = (process.stdout.readline().split() for _ in range(3))
            assert opened[2:] == [printed[-1], "True"]
            with pytest.raises(urllib.error.HTTPError, match="403"):
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(opened[1])
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert not image.with_name("scene.tif.paint").exists()
