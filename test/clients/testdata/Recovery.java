import com.rabbitmq.client.*;
import java.util.*;
import java.util.concurrent.*;

/** Asks for its node to be killed, and checks the client's automatic recovery on another. */
public class Recovery extends Support {
    public static void main(String[] args) {
        run(() -> {
            var factory = new ConnectionFactory();
            factory.setNetworkRecoveryInterval(200);
            var connection = factory.newConnection(Arrays.stream(URLS).map(Support::address).toArray(Address[]::new));
            var recovered = new LinkedBlockingQueue<Recoverable>();
            ((Recoverable) connection).addRecoveryListener(new RecoveryListener() {
                public void handleRecovery(Recoverable it) {
                    recovered.add(it);
                }

                public void handleRecoveryStarted(Recoverable it) {}
            });

            var channel = connection.createChannel();
            channel.exchangeDeclare(NAME, "fanout", true);
            channel.queueDeclare(NAME, true, false, false, null);
            channel.queueBind(NAME, NAME, "");
            var jobs = consume(channel, NAME, false);
            // Temporary queues: one that the broker names, and two that come back under their old names.
            var copies = new ArrayList<BlockingQueue<Received>>();
            for (var queue : List.of(
                    channel.queueDeclare().getQueue(),
                    channel.queueDeclare(NAME + ".exclusive", false, true, false, null).getQueue(),
                    channel.queueDeclare(NAME + ".auto-delete", false, false, true, null).getQueue())) {
                channel.queueBind(queue, NAME, "");
                copies.add(consume(channel, queue, true));
            }
            channel.confirmSelect();
            channel.basicPublish("", NAME, null, "before".getBytes());
            channel.waitForConfirmsOrDie();
            equal(next(jobs).body(), "before");

            System.out.println("kill " + connection.getAddress().getHostAddress() + ":" + connection.getPort());
            next(recovered);
            var again = next(jobs);
            equal(List.of(again.body(), again.envelope().isRedeliver()), List.of("before", true));
            channel.basicPublish(NAME, "", null, "after".getBytes());
            channel.waitForConfirmsOrDie();
            equal(next(jobs).body(), "after");
            for (var copy : copies) {
                equal(next(copy).body(), "after");
            }
        });
    }
}
