"""Drives marathon-python against a standby: client.py URL USER PASSWORD LEADER.

The library raises on any key or event type that it does not know, so each call
also checks the shape of the response.
"""
import queue
import sys
import threading
import time

from marathon import MarathonApp, MarathonClient, MarathonConstraint
from marathon.exceptions import ConflictError, MarathonHttpError, NotFoundError
from marathon.models.app import MarathonHealthCheck, PortDefinition, ReadinessCheck
from marathon.models.group import MarathonGroup

PATIENCE = 90
url, user, password, leader = sys.argv[1:]
client = MarathonClient(url, username=user, password=password, timeout=PATIENCE)


def equal(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def eventually(get):
    deadline = time.monotonic() + PATIENCE
    while not (value := get()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def settle():
    eventually(lambda: not client.list_deployments())


def refused(error, status, call):
    try:
        call()
    except error as raised:
        return equal(raised.status_code, status)
    raise AssertionError(f"no {error.__name__}")


def task_ids(app_id):
    return {task.id for task in client.list_tasks(app_id)}


def sleeper(**more):
    return MarathonApp(**{"cmd": "sleep 1000", "cpus": 0.1, "mem": 32, "instances": 1, **more})


def listen():
    """Returns a queue that gets every event, or the error that ended the stream."""
    received = queue.Queue()

    def read():
        try:
            for event in client.event_stream():
                received.put(event)
        except Exception as error:
            received.put(error)

    threading.Thread(target=read, daemon=True).start()
    return received


def await_events(received, *types):
    missing = set(types)
    while missing:
        try:
            event = received.get(timeout=PATIENCE)
        except queue.Empty:
            raise AssertionError(f"never received {missing}") from None
        if isinstance(event, Exception):
            raise event
        missing.discard(event.event_type)


def system():
    equal(client.ping(), b'"pong"')
    equal(client.get_leader(), {"leader": leader})
    info = client.get_info()
    equal((info.name, info.leader, info.elected, info.marathon_config.mesos_role), ("marathon", leader, True, "web"))
    assert info.framework_id
    refused(MarathonHttpError, 401, MarathonClient(url, timeout=PATIENCE).list_apps)


def apps():
    check = MarathonHealthCheck(protocol="HTTP", path="/health/web", interval_seconds=60, timeout_seconds=59)
    ready = ReadinessCheck(name="ready", protocol="HTTP", path="/health/ready", port_name="http")
    created = client.create_app("/web", sleeper(
        instances=2, labels={"team": "sales"}, env={"MODE": "live"}, health_checks=[check], readiness_checks=[ready],
        port_definitions=[PortDefinition(port=0, name="http")], constraints=[MarathonConstraint("hostname", "MAX_PER", "4")]))
    equal((created.id, len(created.deployments)), ("/web", 1))
    settle()
    app = client.get_app("/web", embed_tasks=True, embed_counts=True, embed_deployments=True, embed_readiness=True,
                         embed_last_task_failure=True, embed_task_stats=True)
    equal((app.tasks_healthy, app.task_stats.total_summary.stats.counts.running, app.env), (2, 2, {"MODE": "live"}))
    equal([task.health_check_results[0].alive for task in app.tasks], [True, True])
    equal([listed.id for listed in client.list_apps(label="team==sales", embed_tasks=True)], ["/web"])
    equal(client.list_apps(label="team==other"), [])
    equal({(e.service_port, e.task_port) for e in client.list_endpoints()},
          {(app.port_definitions[0].port, task.ports[0]) for task in app.tasks})

    first = task_ids("/web")
    for minimal in (True, False):
        client.update_app("/web", client.get_app("/web"), minimal=minimal)
        settle()
        equal(task_ids("/web"), first)
    client.scale_app("/web", delta=1)
    settle()
    assert len(task_ids("/web")) == 3 and first < task_ids("/web")

    client.update_app("/web", MarathonApp(cmd="sleep 2000"))
    settle()
    oldest = client.list_versions("/web")[-1]
    equal((client.get_app("/web").cmd, client.get_version("/web", oldest).cmd), ("sleep 2000", "sleep 1000"))
    client.rollback_app("/web", oldest)
    settle()
    equal((client.get_app("/web").cmd, len(task_ids("/web"))), ("sleep 1000", 2))
    before = task_ids("/web")
    client.restart_app("/web")
    settle()
    equal(task_ids("/web") & before, set())

    refused(ConflictError, 409, lambda: client.create_app("/web", sleeper()))
    refused(MarathonHttpError, 422, lambda: client.create_app("/empty", MarathonApp(cpus=1)))
    client.delete_app("/web")
    settle()
    refused(NotFoundError, 404, lambda: client.get_app("/web"))


def kills():
    client.update_apps([sleeper(id="/many", instances=4), sleeper(id="/other")])
    settle()
    a, b, c, d = task_ids("/many")
    equal(client.kill_task("/many", a).id, a)
    eventually(lambda: len({t.id for t in client.list_tasks("/many", state="TASK_RUNNING")} - {a}) == 4)
    assert client.kill_task("/many", b, scale=True)["deploymentId"]
    settle()
    assert client.kill_given_tasks([c], scale=True)
    settle()
    left = task_ids("/many")
    equal((len(left), left & {a, b, c, d}), (2, {d}))
    equal({task.id for task in client.kill_tasks("/many")}, left)


def stuck_deployment():
    client.create_app("/huge", sleeper(cpus=1000))
    item, = eventually(lambda: [i for i in client.list_queue(embed_last_unused_offers=True)
                                if i.app.id == "/huge" and i.last_unused_offers])
    equal((item.count, item.last_unused_offers[0]["reason"]), (1, ["InsufficientCpus"]))
    client.reset_delay("/huge")
    deployment, = client.list_deployments()
    equal((deployment.affected_apps, deployment.current_actions[0].action), (["/huge"], "ScaleApplication"))
    refused(ConflictError, 409, lambda: client.scale_app("/huge", instances=2))
    assert client.delete_deployment(deployment.id)["deploymentId"]
    settle()
    refused(NotFoundError, 404, lambda: client.get_app("/huge"))


def groups():
    def sizes():
        return {app.id: app.instances for app in client.get_group("/shop").apps}

    version = client.create_group(MarathonGroup(id="/shop", apps=[sleeper(id="db"), sleeper(id="api", dependencies=["/shop/db"])]))["version"]
    settle()
    equal([group.id for group in client.list_groups()], ["/shop"])
    before = task_ids("/shop/db")
    client.update_group("/shop", client.get_group("/shop"))
    settle()
    equal(task_ids("/shop/db"), before)
    client.scale_group("/shop", 2)
    settle()
    equal(sizes(), {"/shop/db": 2, "/shop/api": 2})
    client.rollback_group("/shop", version)
    settle()
    equal(sizes(), {"/shop/db": 1, "/shop/api": 1})
    client.delete_group("/shop")
    settle()
    refused(NotFoundError, 404, lambda: client.get_group("/shop"))


def containers():
    volume = {"containerPath": "data", "mode": "RW", "persistent": {"size": 10}}
    client.create_app("/db", sleeper(container={"type": "MESOS", "volumes": [volume]}))
    client.create_app("/image", sleeper(networks=[{"mode": "container/bridge"}], container={
        "type": "DOCKER", "docker": {"image": "web"}, "portMappings": [{"containerPort": 80, "hostPort": 0}]}))
    settle()
    for app_id in ("/db", "/image"):
        app = client.get_app(app_id, embed_tasks=True)
        client.update_app(app_id, app)
        settle()
        equal(task_ids(app_id), {app.tasks[0].id})
    equal(client.list_tasks("/db")[0].local_volumes[0]["containerPath"], "data")


events = listen()
await_events(events, "event_stream_attached")
for step in (system, apps, kills, stuck_deployment, groups, containers):
    step()
await_events(events, "api_post_event", "status_update_event", "instance_changed_event", "add_health_check_event",
             "remove_health_check_event", "health_status_changed_event", "instance_health_changed_event",
             "app_terminated_event", "group_change_success", "group_change_failed", "deployment_info",
             "deployment_step_success", "deployment_step_failure", "deployment_success", "deployment_failed")
equal(client.delete_leader(), {"message": "Leadership abdicated"})
