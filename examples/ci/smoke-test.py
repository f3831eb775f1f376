#!/usr/bin/env python3
"""Passes if the newest instance of /shop/web serves the given version. Put your own test in its place."""

import json
import os
import sys
import urllib.request

request = urllib.request.Request(
    os.environ["EKIDEN_URL"].split(",")[0] + "/v2/apps/shop/web/tasks",
    headers={"Authorization": "Bearer " + os.environ["EKIDEN_TOKEN"]},
)
newest = max(json.load(urllib.request.urlopen(request))["tasks"], key=lambda task: task["version"])
served = urllib.request.urlopen(f"http://{newest['host']}:{newest['ports'][0]}/").read().decode().strip()
print("smoke test: the newest instance serves", served)
sys.exit(served != sys.argv[1])
