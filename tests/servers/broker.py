"""Real Apache Kafka brokers: one KRaft node, or a cluster."""

import subprocess
import uuid
from contextlib import ExitStack

from kafka import KafkaProducer

from stream.sources.kafka.clients import admin_client
from stream.sources.kafka.connection import Connection
from tests.servers.process import Server, eventually, free_port
from tests.servers.programs import kafka_jars

PROTOCOLS = ",".join(f"{name}:{name}" for name in ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"))


class Broker(Server):
    def __init__(self, folder, listeners=None, properties=None, *, node=1, controller=None, heap="1g"):
        """`listeners` maps further listeners' protocols, such as SASL_SSL, to their ports.

        Node 1 is the controller too, on the port `controller`. Java classes in `folder` can serve as plug-ins.
        """
        port, self.controller, self.node, self.folder = free_port(), controller or free_port(), node, folder
        self.address = f"127.0.0.1:{port}"
        clients = ",".join(f"{name}://127.0.0.1:{at}" for name, at in {"PLAINTEXT": port, **(listeners or {})}.items())
        settings = {
            "process.roles": "broker,controller" if node == 1 else "broker",
            "node.id": node,
            "controller.quorum.voters": f"1@127.0.0.1:{self.controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{clients},CONTROLLER://127.0.0.1:{self.controller}" if node == 1 else clients,
            "advertised.listeners": clients,
            "listener.security.protocol.map": f"CONTROLLER:PLAINTEXT,{PROTOCOLS}",
            "log.dirs": folder / "log",
            "log.cleaner.dedupe.buffer.size": 2**21,
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
        } | (properties or {})
        file = folder / "broker.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        classes = f"{kafka_jars()}/*:{folder}"
        java = ["java", f"-Xmx{heap}", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classes]
        storage_tool = ["kafka.tools.StorageTool", "format", "-t", "c2NyYXB3YXRjaC10ZXN0cw", "-c", file]
        subprocess.run(java + storage_tool, check=True, capture_output=True)
        super().__init__([*java, "kafka.Kafka", file], port, folder / "broker.log")

    def admin(self):
        return admin_client(Connection(brokers=(self.address,)))

    def new_topic(self, name=None, partitions=1, configs=None, replicas=None):
        """Tests share a broker, so each takes topics of its own. `replicas` lists the nodes of each partition."""
        name = name or f"test-{uuid.uuid4().hex}"
        with self.admin() as admin:
            options = {"num_partitions": partitions, "replication_factor": 1}
            if replicas:
                options = {"assignments": dict(enumerate(replicas))}
            admin.create_topics({name: options | {"configs": configs or {}}}, wait_for_metadata=True)
        return name

    def publish(self, topic, payloads, **options):
        with KafkaProducer(bootstrap_servers=self.address, linger_ms=20, max_request_size=2**26) as producer:
            for delivery in [producer.send(topic, payload, **options) for payload in payloads]:
                delivery.get(60)


class Cluster(ExitStack):
    """Brokers with small heaps, by node number. Each also takes passwords, on a port in `sasl_ports`."""

    def __init__(self, folder, properties):
        super().__init__()
        self.folder, self.properties, self.controller = folder, properties, free_port()
        self.brokers, self.sasl_ports = {}, {}

    def grow(self):
        node = len(self.brokers) + 1
        (folder := self.folder / str(node)).mkdir()
        self.sasl_ports[node] = free_port()
        listeners = {"SASL_PLAINTEXT": self.sasl_ports[node]}
        broker = Broker(folder, listeners, self.properties, node=node, controller=self.controller, heap="256m")
        self.brokers[node] = self.enter_context(broker)
        self.wait_until_whole()

    def partitions(self, *topics):
        with self.brokers[1].admin() as admin:
            return [part for topic in admin.describe_topics(list(topics) or None) for part in topic["partitions"]]

    def wait_until_whole(self):
        """Starts the brokers that are stopped, and waits until every replica has caught up."""

        def whole():
            with self.brokers[1].admin() as admin:
                serving = [broker for broker in admin.describe_cluster()["brokers"] if not broker["is_fenced"]]
            in_step = (p["leader_id"] > 0 and len(p["isr_nodes"]) == len(p["replica_nodes"]) for p in self.partitions())
            return len(serving) == len(self.brokers) and all(in_step)

        for broker in self.brokers.values():
            if broker.process.poll() is not None:
                broker.start()
        eventually(whole, what="the cluster to be whole")
