#!/usr/bin/env python3
"""Passes if the newest instance of /shop/web serves the given version. Put your own test in its place."""

import json
import os
import ssl
import sys
import urllib.request

request = urllib.request.Request(
    os.environ["EKIDEN_URL"].split(",")[0] + "/v2/apps/shop/web/tasks",
    headers={"Authorization": "Bearer " + os.environ["EKIDEN_TOKEN"]},
)
trust = ssl.create_default_context(cafile=os.environ.get("EKIDEN_CA_FILE"))
tasks = json.load(urllib.request.urlopen(request, context=trust))["tasks"]
newest = max(tasks, key=lambda task: task["version"])
served = urllib.request.urlopen(f"http://{newest['host']}:{newest['ports'][0]}/").read().decode().strip()
print("smoke test: the newest instance serves", served)
sys.exit(served != sys.argv[1])
