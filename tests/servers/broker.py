"""A real Apache Kafka broker: one KRaft node."""

import subprocess
import uuid

from kafka import KafkaAdminClient, KafkaProducer

from tests.servers.process import Server, free_port
from tests.servers.programs import kafka_jars


class Broker(Server):
    def __init__(self, folder, listeners=None, properties=None):
        """`listeners` maps further listeners' protocols, such as SASL_SSL, to their ports."""
        port, controller = free_port(), free_port()
        self.address = f"127.0.0.1:{port}"
        clients = ",".join(f"{name}://127.0.0.1:{at}" for name, at in {"PLAINTEXT": port, **(listeners or {})}.items())
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{clients},CONTROLLER://127.0.0.1:{controller}",
            "advertised.listeners": clients,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
            "log.dirs": folder / "log",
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
        java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{kafka_jars()}/*"]
        storage_tool = ["kafka.tools.StorageTool", "format", "-t", "c2NyYXB3YXRjaC10ZXN0cw", "-c", file]
        subprocess.run(java + storage_tool, check=True, capture_output=True)
        super().__init__([*java, "kafka.Kafka", file], port, folder / "broker.log")

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.address)

    def new_topic(self, name=None, partitions=1, configs=None):
        """Tests share a broker, so each takes topics of its own."""
        name = name or f"test-{uuid.uuid4().hex}"
        with self.admin() as admin:
            options = {"num_partitions": partitions, "replication_factor": 1, "configs": configs or {}}
            admin.create_topics({name: options}, wait_for_metadata=True)
        return name

    def publish(self, topic, payloads, **options):
        with KafkaProducer(bootstrap_servers=self.address, linger_ms=20, max_request_size=2**26) as producer:
            for delivery in [producer.send(topic, payload, **options) for payload in payloads]:
                delivery.get(60)
