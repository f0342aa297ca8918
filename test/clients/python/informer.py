"""Keeps a cache with the Python client's list and Watch.

For each line on standard input, it prints the cache as one line of JSON: the resourceVersion of each name.

Usage: informer.py KUBECONFIG GROUP VERSION NAMESPACE PLURAL
"""

import json
import sys
import threading
import time

from kubernetes import client, config, watch
from urllib3.exceptions import HTTPError

config.load_kube_config(sys.argv[1])
resource = sys.argv[2:6]
list_objects = client.CustomObjectsApi().list_namespaced_custom_object
versions = {}
lock = threading.Lock()


def relist():
    listed = list_objects(*resource)
    with lock:
        versions.clear()
        versions.update({item["metadata"]["name"]: item["metadata"]["resourceVersion"] for item in listed["items"]})
    return listed["metadata"]["resourceVersion"]


def record(event):
    metadata = event["raw_object"]["metadata"]
    with lock:
        if event["type"] == "DELETED":
            del versions[metadata["name"]]
        elif event["type"] != "BOOKMARK":
            versions[metadata["name"]] = metadata["resourceVersion"]
    return metadata["resourceVersion"]


def follow():
    """Lists again only after a 410, so that a lost event stays lost and shows."""
    version = None
    while True:
        try:
            version = version or relist()
            for event in watch.Watch().stream(list_objects, *resource, resource_version=version):
                version = record(event)
        except (client.ApiException, HTTPError) as error:
            print(error, file=sys.stderr)
            if getattr(error, "status", None) == 410:
                version = None
            time.sleep(0.2)


threading.Thread(target=follow, daemon=True).start()
for _ in sys.stdin:
    with lock:
        print(json.dumps(versions), flush=True)
