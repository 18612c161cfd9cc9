"""What the brokers hold of some topics. A partition or broker that gives no answer does not hide the others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError, TopicAuthorizationFailedError, UnknownBrokerIdError, for_code
from kafka.protocol.consumer import OffsetForLeaderEpochRequest

from stream.errors import DeliveryError

NO_LEADER = -1
NO_DESCRIBE_RIGHT = "this user lacks the Describe right on it"


class ClusterChanged(DeliveryError):
    """No fault: new clients will take up the new brokers or partitions."""


class Log(NamedTuple):
    """One partition's offsets."""

    first: int
    readable_end: int  # where the oldest open transaction begins, or else the end
    end: int
    leader: int
    leader_epoch: int | None  # rises whenever a broker takes the lead


@dataclass
class Survey:
    topic_ids: dict[TopicPartition, str] = field(default_factory=dict)  # of every partition
    logs: dict[TopicPartition, Log] = field(default_factory=dict)  # of those whose leader answered
    faults: dict[str, str] = field(default_factory=dict)  # by topic, why it or a partition of it is not in `logs`


def survey(admin: KafkaAdminClient, topics: Sequence[str]) -> Survey:
    found, led = Survey(), defaultdict(list)
    for topic in admin.describe_topics(list(topics)):
        name = topic["name"]
        if topic["error_code"] == TopicAuthorizationFailedError.errno:
            found.faults[name] = NO_DESCRIBE_RIGHT
        elif not topic["partitions"]:
            found.faults[name] = "it does not exist"
        for described in topic["partitions"]:
            partition = TopicPartition(name, described["partition_index"])
            found.topic_ids[partition] = str(topic.get("topic_id"))
            led[described["leader_id"]].append(partition)
    for partition in sorted(led.pop(NO_LEADER, [])):
        found.faults.setdefault(partition.topic, f"partition {partition.partition} has no leader")
    for leader, partitions in led.items():
        try:
            found.logs |= _logs(admin, leader, partitions)
        except UnknownBrokerIdError as error:
            raise ClusterChanged(f"broker {leader} has joined") from error
        except KafkaError as error:
            for partition in partitions:
                found.faults.setdefault(partition.topic, f"broker {leader} does not serve it: {error}")
    return found


def _logs(admin: KafkaAdminClient, leader: int, partitions: list[TopicPartition]) -> dict[TopicPartition, Log]:
    first = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.EARLIEST))
    readable, end = (
        admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST), isolation)
        for isolation in ("read_committed", "read_uncommitted")
    )
    return {p: Log(first[p].offset, readable[p].offset, end[p].offset, leader, end[p].leader_epoch) for p in partitions}


def epoch_end(admin: KafkaAdminClient, partition: TopicPartition, log: Log, epoch: int) -> int:
    """Up to which offset today's leader has the log of an earlier one. The log's start, if it knows of no such one."""
    asking = OffsetForLeaderEpochRequest.OffsetForLeaderTopic.OffsetForLeaderPartition
    asked = asking(partition=partition.partition, current_leader_epoch=log.leader_epoch, leader_epoch=epoch)
    request = OffsetForLeaderEpochRequest(replica_id=-1, topics=[(partition.topic, [asked])])

    # The client has no call for this. Its consumer asks by itself, but takes no stored epoch and forgets its own.
    async def ask() -> int:
        (answer,) = (await admin._manager.send(request, node_id=log.leader)).topics[0].partitions
        if answer.error_code:
            raise for_code(answer.error_code)
        return log.first if answer.end_offset < 0 else int(answer.end_offset)

    return int(admin._manager.run(ask))
