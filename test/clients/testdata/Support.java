import com.rabbitmq.client.*;
import java.net.URI;
import java.util.Objects;
import java.util.concurrent.*;

/** What the Java programs share. */
class Support {
    static final String[] URLS = System.getenv("AMQP_URLS").split(",");
    static final String NAME = System.getenv("NAME");

    record Received(Envelope envelope, AMQP.BasicProperties properties, String body) {}

    /** Runs a program and exits, which the client's threads would otherwise prevent. */
    static void run(Step program) {
        try {
            program.run();
            System.out.println("passed");
            System.exit(0);
        } catch (Throwable error) {
            error.printStackTrace();
            System.exit(1);
        }
    }

    interface Step {
        void run() throws Exception;
    }

    static void equal(Object got, Object want) {
        if (!Objects.equals(got, want)) {
            throw new AssertionError("got " + got + ", want " + want);
        }
    }

    static Address address(String url) {
        return new Address(URI.create(url).getHost(), URI.create(url).getPort());
    }

    static Channel channel(int node) throws Exception {
        return new ConnectionFactory().newConnection(new Address[] {address(URLS[node])}).createChannel();
    }

    static BlockingQueue<Received> consume(Channel channel, String queue, boolean autoAck) throws Exception {
        var received = new LinkedBlockingQueue<Received>();
        channel.basicConsume(queue, autoAck, new DefaultConsumer(channel) {
            @Override
            public void handleDelivery(String tag, Envelope envelope, AMQP.BasicProperties properties, byte[] body) {
                received.add(new Received(envelope, properties, new String(body)));
            }
        });
        return received;
    }

    static <T> T next(BlockingQueue<T> queue) throws InterruptedException {
        return Objects.requireNonNull(queue.poll(30, TimeUnit.SECONDS), "nothing came");
    }
}
