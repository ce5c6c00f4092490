"""The manifests before a real API server, and their command lines before the real programs."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from brokers import URL
from deployed import (DEPLOY, assert_confines_agents, fleet_token, namespaces, private_network, start_broker,
                      start_host)
from engine import TOOLS, output_of
from machines import Machine, host_states, invite, listen
from squad import is_alive, wait_for

MANIFESTS = DEPLOY / "kubernetes"
OVERLAY = DEPLOY / "kubernetes-failover"
FIELDS = {"metadata.name": "squadbus-workers-7d9f8c6b5-x2x4z", "spec.nodeName": "ip-10-0-1-23.ec2.internal"}


@pytest.fixture
def kubectl(squad):
    """Runs kubectl against an API server with no nodes. The squad ends that and its etcd."""
    folder = squad.folder
    output_of("openssl", "genrsa", "-out", folder / "accounts.key", "2048")
    (folder / "tokens.csv").write_text("open-sesame,admin,1,system:masters\n")
    with private_network() as squad.prefix, (folder / "cluster.log").open("w") as log:
        squad.popen(TOOLS / "etcd", "--data-dir", folder / "etcd",
                    "--listen-client-urls=http://127.0.0.1:2379",
                    "--advertise-client-urls=http://127.0.0.1:2379", stdout=log, stderr=log)
        server = squad.popen(
            TOOLS / "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--allow-privileged",
            "--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer=squadbus-test",
            f"--service-account-key-file={folder}/accounts.key", f"--cert-dir={folder}/certificates",
            f"--service-account-signing-key-file={folder}/accounts.key",
            f"--token-auth-file={folder}/tokens.csv", stdout=log, stderr=log)

        def run(*words, input=""):
            assert server.poll() is None, (folder / "cluster.log").read_text()[-3000:]
            command = [*squad.prefix, TOOLS / "kubectl", "--server=https://127.0.0.1:6443",
                       f"--certificate-authority={folder}/certificates/apiserver.crt",
                       "--token=open-sesame", *words]
            return subprocess.run(command, env=squad.env, input=input, capture_output=True, encoding="utf-8")

        wait_for(lambda: run("get", "--raw=/readyz").returncode == 0, "the API server", patience=200)
        yield run


def container_of(file):
    import yaml  # only the full tests have it

    workload = list(yaml.safe_load_all((MANIFESTS / file).read_text()))[-1]
    (container,) = workload["spec"]["template"]["spec"]["containers"]
    return container


def as_kubelet_runs(file, token):
    container = container_of(file)
    env = {entry["name"]: FIELDS[source["fieldRef"]["fieldPath"]] if "fieldRef" in source else token
           for entry in container["env"] for source in [entry["valueFrom"]]}
    return [re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], word) for word in container["command"]], env


@pytest.mark.full
def test_the_api_server_accepts_the_manifests_and_their_pods_strictly(kubectl):
    strictly = ("--validate=strict", "--warnings-as-errors")
    applied = kubectl("apply", *strictly, "--kustomize", MANIFESTS)
    assert (applied.returncode, applied.stderr) == (0, "")
    assert kubectl("-n", "squadbus", "scale", "deployment/squadbus-workers", "--replicas=10").returncode == 0
    assert kubectl("-n", "squadbus", "create", "serviceaccount", "default").returncode == 0

    stored = json.loads(kubectl("-n", "squadbus", "get", "statefulset,deployment,daemonset", "-ojson").stdout)
    pods = {workload["kind"]: workload["spec"]["template"]["spec"] for workload in stored["items"]}
    # A server drops the fields of a feature that it lacks, and says nothing.
    assert pods["Deployment"]["hostUsers"] is False and pods["DaemonSet"]["hostPID"]
    assert pods["Deployment"]["containers"][0]["securityContext"]["procMount"] == "Unmasked"
    pods["StatefulSet"]["volumes"] = [{"name": "home", "emptyDir": {}}]

    def admit(spec):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": spec}
        return kubectl("-nsquadbus", "create", *strictly, "--dry-run=server", "-f-", input=json.dumps(pod))

    assert [admit(spec).stderr for spec in pods.values()] == [""] * 3
    assert "unknown field" in admit({**pods["DaemonSet"], "hostPid": True}).stderr

    # The overlay must also apply to a cluster that has one broker already.
    applied = kubectl("apply", *strictly, "--kustomize", OVERLAY)
    assert (applied.returncode, applied.stderr) == (0, "")
    stored = json.loads(kubectl("-nsquadbus", "get", "statefulset/squadbus-broker", "-ojson").stdout)["spec"]
    assert (stored["replicas"], stored["updateStrategy"]) == (2, {"type": "OnDelete"})
    assert admit({**stored["template"]["spec"], "volumes": pods["StatefulSet"]["volumes"]}).stderr == ""


@pytest.mark.full
def test_of_the_overlays_two_brokers_only_the_active_one_is_ready(squad, brokers):
    import yaml  # only the full tests have it

    documents = yaml.safe_load_all(output_of(TOOLS / "kubectl", "kustomize", OVERLAY))
    (spec,) = (document["spec"] for document in documents if document["kind"] == "StatefulSet")
    (container,) = spec["template"]["spec"]["containers"]
    program, *probe = container["readinessProbe"]["exec"]["command"]
    assert (program, spec["replicas"]) == ("lead", 2)

    def is_ready(pod):
        return pod.own.lead(*probe, status=None).returncode == 0

    brokers.database.create()
    first, second = brokers.add_machine(), brokers.add_machine()
    assert not is_ready(first)
    first.run(container["command"], {container["env"][0]["name"]: URL})
    wait_for(lambda: is_ready(first), "the first pod to be ready")
    second.run(container["command"], {container["env"][0]["name"]: URL})
    assert brokers.await_roles() == [first, second] and not is_ready(second)
    first.cut_from_database()
    wait_for(lambda: is_ready(second), "the second pod to be ready")
    assert not is_ready(first)


@pytest.mark.full
def test_a_worker_pod_joins_under_its_name_works_and_is_forgotten(squad):
    name = FIELDS["metadata.name"]
    with private_network() as squad.prefix:
        start_broker(squad, container_of("broker.yaml")["command"])
        pod = start_host(squad, *as_kubelet_runs("workers.yaml", fleet_token(squad)), name)
        assert_confines_agents(squad, name)
        pod.daemon.terminate()
        wait_for(lambda: host_states(squad) == {}, "the host to be forgotten")


@pytest.mark.full
def test_an_audit_pod_reports_its_node_and_not_itself(squad):
    name, log = FIELDS["spec.nodeName"], squad.folder / "node" / "app.log"
    log.parent.mkdir()
    node_setup = (f"ip link set lo up; mount -t tmpfs node {log.parent}; echo ERROR on the node >{log}; "
                  "busybox nc -ll -p 4711 -e true & until grep -q :1267 /proc/net/tcp*; do sleep 0.02; done")
    with private_network() as network, \
            namespaces("--net", "--pid", "--fork", "--mount-proc", setup=node_setup) as parent:
        squad.prefix = network
        start_broker(squad, container_of("broker.yaml")["command"])
        node = Path(f"/proc/{parent}/task/{parent}/children").read_text().strip()
        # The node's processes, but mounts and a network of its own.
        pod = ["nsenter", "--target", node, "--pid", "--mount", "unshare", "--mount", "sh", "-c",
               f'umount {log.parent} && exec "$@"', "sh"]
        start_host(squad, *as_kubelet_runs("audit.yaml", fleet_token(squad)), name, pod)
        report = squad.lead("run", "audit", "--hosts", name, f"--var=logs={log}", "--json",
                            status=None).stdout
    assert "ERROR on the node" in report and "1 TCP port listening, 1 beyond loopback: 4711" in report


@pytest.mark.full
def test_a_pod_that_restarts_spares_the_workers_of_others_with_a_home_at_the_same_path(squad):
    listen(squad)
    home = squad.folder / "home"
    home.mkdir()

    def start_pod(name):
        volume = squad.folder / f"volume-{name}"
        (volume / "host" / "workers").mkdir(parents=True)
        mounted = ["unshare", "--mount", "sh", "-c", f'mount --bind {volume} {home} && exec "$@"', "sh"]
        env = {"SQUADBUS_HOME": str(home), "SQUADBUS_JOIN_TOKEN": invite(squad, name)}
        start_host(squad, ["worker-shim", "host"], env, name, mounted)

    start_pod("first")
    squad.team()
    shim = squad.shell("sh", "--hosts", "first")["pid"]
    start_pod("second")
    assert is_alive(shim)


def test_audit_node_needs_audit_only(squad):
    assert "goes with --audit-only" in Machine(squad, "a").refused("host", "--audit-node", status=2)


@pytest.mark.full
def test_audit_node_is_refused_in_a_pod_that_does_not_share_its_nodes_processes(squad):
    pod = Machine(squad, "pod")
    pod.prefix = ["unshare", "--pid", "--fork", "--mount-proc"]
    assert "hostPID" in pod.refused("host", "--audit-only", "--audit-node", status=2)
