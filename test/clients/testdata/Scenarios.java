import com.rabbitmq.client.*;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.*;

/** Scenarios for the Java client. See ../doc.go. */
public class Scenarios extends Support {
    public static void main(String[] args) {
        var scenarios = new TreeMap<String, Step>(Map.of(
            "confirms_and_recover", Scenarios::confirmsAndRecover,
            "field_types", Scenarios::fieldTypes,
            "rpc_client", Scenarios::rpcClient,
            "transactions", Scenarios::transactions,
            "single_active_consumer", Scenarios::singleActiveConsumer,
            "refusals", Scenarios::refusals));
        if (args.length == 0) {
            System.out.println(String.join(" ", scenarios.keySet()));
        } else {
            run(scenarios.get(args[0]));
        }
    }

    static String declare(Map<String, Object> arguments) throws Exception {
        return channel(0).queueDeclare(NAME, true, false, false, arguments).getQueue();
    }

    static void confirmsAndRecover() throws Exception {
        var queue = declare(Map.of("x-queue-type", "quorum"));
        Channel publisher = channel(1), worker = channel(2);
        publisher.confirmSelect();
        for (int i = 0; i < 1000; i++) {
            publisher.basicPublish("", queue, MessageProperties.PERSISTENT_BASIC, ("job " + i).getBytes());
        }
        publisher.waitForConfirmsOrDie();
        worker.basicQos(1);
        var jobs = consume(worker, queue, false);
        equal(next(jobs).body(), "job 0");
        worker.basicRecover();
        for (int i = 0; i < 1000; i++) {
            var job = next(jobs);
            equal(List.of(job.body(), job.envelope().isRedeliver()), List.of("job " + i, i == 0));
            worker.basicAck(job.envelope().getDeliveryTag(), false);
        }
    }

    static void fieldTypes() throws Exception {
        var queue = declare(null);
        Map<String, Object> headers = Map.of(
            "byte", (byte) -1, "short", (short) -2, "int", -3, "long", Long.MIN_VALUE, "float", 1.5f, "double", -2.5,
            "decimal", new BigDecimal("12.34"), "date", new Date(1_700_000_000_000L), "list", List.of(1, true), "table", Map.of("a", 1L));
        channel(1).basicPublish("", queue, new AMQP.BasicProperties.Builder().headers(headers).build(), new byte[0]);
        equal(next(consume(channel(2), queue, true)).properties().getHeaders(), headers);
    }

    static void rpcClient() throws Exception {
        var queue = declare(null);
        var server = new StringRpcServer(channel(1), queue) {
            @Override
            public String handleStringCall(String request) {
                return request.toUpperCase();
            }
        };
        new Thread(() -> {
            try {
                server.mainloop();
            } catch (IOException error) {
                error.printStackTrace();
            }
        }).start();
        var client = new RpcClient(channel(2), "", queue, 30_000);
        for (int i = 0; i < 50; i++) {
            equal(client.stringCall("call " + i), "CALL " + i);
        }
    }

    static void transactions() throws Exception {
        var queue = declare(null);
        Channel channel = channel(1), watcher = channel(2);
        var results = watcher.queueDeclare().getQueue();
        channel.txSelect();
        channel.basicPublish("", queue, null, "job".getBytes());
        channel.txCommit();
        long tag = channel.basicGet(queue, false).getEnvelope().getDeliveryTag();
        channel.basicAck(tag, false);
        channel.basicPublish("", results, null, "first try".getBytes());
        channel.txRollback();
        channel.basicAck(tag, false);
        channel.basicPublish("", results, null, "second try".getBytes());
        channel.txCommit();
        channel.close();
        equal(next(consume(watcher, results, true)).body(), "second try");
        equal(watcher.messageCount(queue), 0L);
    }

    static void singleActiveConsumer() throws Exception {
        var queue = declare(Map.of("x-single-active-consumer", true));
        Channel publisher = channel(0), first = channel(1);
        var active = consume(first, queue, false);
        var standby = consume(channel(2), queue, false);
        for (var body : List.of("a", "b")) {
            publisher.basicPublish("", queue, null, body.getBytes());
            equal(next(active).body(), body);
        }
        first.getConnection().close();
        equal(List.of(next(standby).body(), next(standby).body()), List.of("a", "b"));
    }

    static void refusals() throws Exception {
        declare(null);
        try {
            declare(Map.of("x-max-length", 1));
            throw new AssertionError("the redeclare passed");
        } catch (IOException error) {
            var close = (AMQP.Channel.Close) ((ShutdownSignalException) error.getCause()).getReason();
            equal(List.of(close.getReplyCode(), close.getClassId(), close.getMethodId()), List.of(406, 50, 10));
        }
        var factory = new ConnectionFactory();
        factory.setPassword("wrong");
        try {
            factory.newConnection(new Address[] {address(URLS[1])});
            throw new AssertionError("the login passed");
        } catch (AuthenticationFailureException error) {
            equal(error.getMessage().startsWith("ACCESS_REFUSED"), true);
        }
    }
}
