// The arguments that forms suggest. Any other may be typed in: the API checks them all.

const number = (name, hint) => ({ name, type: 'number', hint });
const text = (name, hint, choices) => ({ name, type: 'text', hint, choices });

const QUEUE_POLICY = [
  number('message-ttl', 'Milliseconds that a message may wait.'),
  number('expires', 'Milliseconds after which an unused queue is deleted.'),
  number('max-length', 'Most ready messages.'),
  number('max-length-bytes', 'Most bytes in the bodies of ready messages.'),
  text('overflow', 'What a full queue does.', ['drop-head', 'reject-publish', 'reject-publish-dlx']),
  text('dead-letter-exchange', 'Where rejected, expired and dropped messages go.'),
  text('dead-letter-routing-key', 'The routing key that dead letters get.'),
  text('dead-letter-strategy', 'Whether a dead letter waits for its target.', ['at-most-once', 'at-least-once']),
  number('delivery-limit', 'How often a message may come back.'),
  number('consumer-timeout', 'Milliseconds that a consumer may hold a message.'),
  number('max-unacked', 'Most unacked messages, over all consumers.'),
  number('consumer-max-unacked', 'Most unacked messages for each consumer.'),
  text('locality', 'How far consumers on the leader’s node are preferred.', ['adaptive', 'strict', 'off']),
  number('locality-boost', 'What is added to the priority of a consumer on the leader’s node.'),
];

export const QUEUE_ARGUMENTS = [
  ...QUEUE_POLICY.map((key) => ({ ...key, name: `x-${key.name}` })),
  number('x-max-priority', 'The highest message priority, up to 255.'),
  { name: 'x-single-active-consumer', type: 'boolean', hint: 'Deliver to one consumer at a time.' },
];

export const EXCHANGE_ARGUMENTS = [text('alternate-exchange', 'Where messages go that no binding matches.')];

export const POLICY_KEYS = [...QUEUE_POLICY, ...EXCHANGE_ARGUMENTS];

export const BINDING_ARGUMENTS = [text('x-match', 'How a headers exchange matches.', ['all', 'any', 'all-with-x', 'any-with-x'])];

export const MESSAGE_PROPERTIES = [
  text('content_type', 'Such as application/json.'),
  text('content_encoding', 'Such as gzip.'),
  number('priority', 'From 0 to 255.'),
  text('expiration', 'Milliseconds that the message may wait.'),
  number('timestamp', 'Unix seconds.'),
  ...['correlation_id', 'reply_to', 'message_id', 'type', 'user_id', 'app_id'].map((name) => text(name)),
];
