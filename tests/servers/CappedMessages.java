import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topics for large messages, as hosted clusters do. */
public class CappedMessages implements CreateTopicPolicy {
    public void validate(RequestMetadata topic) {
        if (Long.parseLong(topic.configs().getOrDefault("max.message.bytes", "0")) > 8_388_608) {
            throw new PolicyViolationException("max.message.bytes is too large");
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
