package wire

// The class ids.
const (
	ClassConnection = 10
	ClassChannel    = 20
	ClassAccess     = 30
	ClassExchange   = 40
	ClassQueue      = 50
	ClassBasic      = 60
	ClassConfirm    = 85
	ClassTx         = 90
)

// The method ids.
const (
	IDConnectionStart          MethodID = ClassConnection<<16 | 10
	IDConnectionStartOK        MethodID = ClassConnection<<16 | 11
	IDConnectionSecure         MethodID = ClassConnection<<16 | 20
	IDConnectionSecureOK       MethodID = ClassConnection<<16 | 21
	IDConnectionTune           MethodID = ClassConnection<<16 | 30
	IDConnectionTuneOK         MethodID = ClassConnection<<16 | 31
	IDConnectionOpen           MethodID = ClassConnection<<16 | 40
	IDConnectionOpenOK         MethodID = ClassConnection<<16 | 41
	IDConnectionClose          MethodID = ClassConnection<<16 | 50
	IDConnectionCloseOK        MethodID = ClassConnection<<16 | 51
	IDConnectionBlocked        MethodID = ClassConnection<<16 | 60
	IDConnectionUnblocked      MethodID = ClassConnection<<16 | 61
	IDConnectionUpdateSecret   MethodID = ClassConnection<<16 | 70
	IDConnectionUpdateSecretOK MethodID = ClassConnection<<16 | 71

	IDChannelOpen    MethodID = ClassChannel<<16 | 10
	IDChannelOpenOK  MethodID = ClassChannel<<16 | 11
	IDChannelFlow    MethodID = ClassChannel<<16 | 20
	IDChannelFlowOK  MethodID = ClassChannel<<16 | 21
	IDChannelClose   MethodID = ClassChannel<<16 | 40
	IDChannelCloseOK MethodID = ClassChannel<<16 | 41

	IDAccessRequest   MethodID = ClassAccess<<16 | 10
	IDAccessRequestOK MethodID = ClassAccess<<16 | 11

	IDExchangeDeclare   MethodID = ClassExchange<<16 | 10
	IDExchangeDeclareOK MethodID = ClassExchange<<16 | 11
	IDExchangeDelete    MethodID = ClassExchange<<16 | 20
	IDExchangeDeleteOK  MethodID = ClassExchange<<16 | 21
	IDExchangeBind      MethodID = ClassExchange<<16 | 30
	IDExchangeBindOK    MethodID = ClassExchange<<16 | 31
	IDExchangeUnbind    MethodID = ClassExchange<<16 | 40
	IDExchangeUnbindOK  MethodID = ClassExchange<<16 | 51

	IDQueueDeclare   MethodID = ClassQueue<<16 | 10
	IDQueueDeclareOK MethodID = ClassQueue<<16 | 11
	IDQueueBind      MethodID = ClassQueue<<16 | 20
	IDQueueBindOK    MethodID = ClassQueue<<16 | 21
	IDQueuePurge     MethodID = ClassQueue<<16 | 30
	IDQueuePurgeOK   MethodID = ClassQueue<<16 | 31
	IDQueueDelete    MethodID = ClassQueue<<16 | 40
	IDQueueDeleteOK  MethodID = ClassQueue<<16 | 41
	IDQueueUnbind    MethodID = ClassQueue<<16 | 50
	IDQueueUnbindOK  MethodID = ClassQueue<<16 | 51

	IDBasicQos          MethodID = ClassBasic<<16 | 10
	IDBasicQosOK        MethodID = ClassBasic<<16 | 11
	IDBasicConsume      MethodID = ClassBasic<<16 | 20
	IDBasicConsumeOK    MethodID = ClassBasic<<16 | 21
	IDBasicCancel       MethodID = ClassBasic<<16 | 30
	IDBasicCancelOK     MethodID = ClassBasic<<16 | 31
	IDBasicPublish      MethodID = ClassBasic<<16 | 40
	IDBasicReturn       MethodID = ClassBasic<<16 | 50
	IDBasicDeliver      MethodID = ClassBasic<<16 | 60
	IDBasicGet          MethodID = ClassBasic<<16 | 70
	IDBasicGetOK        MethodID = ClassBasic<<16 | 71
	IDBasicGetEmpty     MethodID = ClassBasic<<16 | 72
	IDBasicAck          MethodID = ClassBasic<<16 | 80
	IDBasicReject       MethodID = ClassBasic<<16 | 90
	IDBasicRecoverAsync MethodID = ClassBasic<<16 | 100
	IDBasicRecover      MethodID = ClassBasic<<16 | 110
	IDBasicRecoverOK    MethodID = ClassBasic<<16 | 111
	IDBasicNack         MethodID = ClassBasic<<16 | 120

	IDConfirmSelect   MethodID = ClassConfirm<<16 | 10
	IDConfirmSelectOK MethodID = ClassConfirm<<16 | 11

	IDTxSelect     MethodID = ClassTx<<16 | 10
	IDTxSelectOK   MethodID = ClassTx<<16 | 11
	IDTxCommit     MethodID = ClassTx<<16 | 20
	IDTxCommitOK   MethodID = ClassTx<<16 | 21
	IDTxRollback   MethodID = ClassTx<<16 | 30
	IDTxRollbackOK MethodID = ClassTx<<16 | 31
)

var methods = map[MethodID]methodEntry{
	IDConnectionStart:          entry[ConnectionStart]("connection.start"),
	IDConnectionStartOK:        entry[ConnectionStartOK]("connection.start-ok"),
	IDConnectionSecure:         entry[ConnectionSecure]("connection.secure"),
	IDConnectionSecureOK:       entry[ConnectionSecureOK]("connection.secure-ok"),
	IDConnectionTune:           entry[ConnectionTune]("connection.tune"),
	IDConnectionTuneOK:         entry[ConnectionTuneOK]("connection.tune-ok"),
	IDConnectionOpen:           entry[ConnectionOpen]("connection.open"),
	IDConnectionOpenOK:         entry[ConnectionOpenOK]("connection.open-ok"),
	IDConnectionClose:          entry[ConnectionClose]("connection.close"),
	IDConnectionCloseOK:        entry[ConnectionCloseOK]("connection.close-ok"),
	IDConnectionBlocked:        entry[ConnectionBlocked]("connection.blocked"),
	IDConnectionUnblocked:      entry[ConnectionUnblocked]("connection.unblocked"),
	IDConnectionUpdateSecret:   entry[ConnectionUpdateSecret]("connection.update-secret"),
	IDConnectionUpdateSecretOK: entry[ConnectionUpdateSecretOK]("connection.update-secret-ok"),
	IDChannelOpen:              entry[ChannelOpen]("channel.open"),
	IDChannelOpenOK:            entry[ChannelOpenOK]("channel.open-ok"),
	IDChannelFlow:              entry[ChannelFlow]("channel.flow"),
	IDChannelFlowOK:            entry[ChannelFlowOK]("channel.flow-ok"),
	IDChannelClose:             entry[ChannelClose]("channel.close"),
	IDChannelCloseOK:           entry[ChannelCloseOK]("channel.close-ok"),
	IDAccessRequest:            entry[AccessRequest]("access.request"),
	IDAccessRequestOK:          entry[AccessRequestOK]("access.request-ok"),
	IDExchangeDeclare:          entry[ExchangeDeclare]("exchange.declare"),
	IDExchangeDeclareOK:        entry[ExchangeDeclareOK]("exchange.declare-ok"),
	IDExchangeDelete:           entry[ExchangeDelete]("exchange.delete"),
	IDExchangeDeleteOK:         entry[ExchangeDeleteOK]("exchange.delete-ok"),
	IDExchangeBind:             entry[ExchangeBind]("exchange.bind"),
	IDExchangeBindOK:           entry[ExchangeBindOK]("exchange.bind-ok"),
	IDExchangeUnbind:           entry[ExchangeUnbind]("exchange.unbind"),
	IDExchangeUnbindOK:         entry[ExchangeUnbindOK]("exchange.unbind-ok"),
	IDQueueDeclare:             entry[QueueDeclare]("queue.declare"),
	IDQueueDeclareOK:           entry[QueueDeclareOK]("queue.declare-ok"),
	IDQueueBind:                entry[QueueBind]("queue.bind"),
	IDQueueBindOK:              entry[QueueBindOK]("queue.bind-ok"),
	IDQueuePurge:               entry[QueuePurge]("queue.purge"),
	IDQueuePurgeOK:             entry[QueuePurgeOK]("queue.purge-ok"),
	IDQueueDelete:              entry[QueueDelete]("queue.delete"),
	IDQueueDeleteOK:            entry[QueueDeleteOK]("queue.delete-ok"),
	IDQueueUnbind:              entry[QueueUnbind]("queue.unbind"),
	IDQueueUnbindOK:            entry[QueueUnbindOK]("queue.unbind-ok"),
	IDBasicQos:                 entry[BasicQos]("basic.qos"),
	IDBasicQosOK:               entry[BasicQosOK]("basic.qos-ok"),
	IDBasicConsume:             entry[BasicConsume]("basic.consume"),
	IDBasicConsumeOK:           entry[BasicConsumeOK]("basic.consume-ok"),
	IDBasicCancel:              entry[BasicCancel]("basic.cancel"),
	IDBasicCancelOK:            entry[BasicCancelOK]("basic.cancel-ok"),
	IDBasicPublish:             entry[BasicPublish]("basic.publish"),
	IDBasicReturn:              entry[BasicReturn]("basic.return"),
	IDBasicDeliver:             entry[BasicDeliver]("basic.deliver"),
	IDBasicGet:                 entry[BasicGet]("basic.get"),
	IDBasicGetOK:               entry[BasicGetOK]("basic.get-ok"),
	IDBasicGetEmpty:            entry[BasicGetEmpty]("basic.get-empty"),
	IDBasicAck:                 entry[BasicAck]("basic.ack"),
	IDBasicReject:              entry[BasicReject]("basic.reject"),
	IDBasicRecoverAsync:        entry[BasicRecoverAsync]("basic.recover-async"),
	IDBasicRecover:             entry[BasicRecover]("basic.recover"),
	IDBasicRecoverOK:           entry[BasicRecoverOK]("basic.recover-ok"),
	IDBasicNack:                entry[BasicNack]("basic.nack"),
	IDConfirmSelect:            entry[ConfirmSelect]("confirm.select"),
	IDConfirmSelectOK:          entry[ConfirmSelectOK]("confirm.select-ok"),
	IDTxSelect:                 entry[TxSelect]("tx.select"),
	IDTxSelectOK:               entry[TxSelectOK]("tx.select-ok"),
	IDTxCommit:                 entry[TxCommit]("tx.commit"),
	IDTxCommitOK:               entry[TxCommitOK]("tx.commit-ok"),
	IDTxRollback:               entry[TxRollback]("tx.rollback"),
	IDTxRollbackOK:             entry[TxRollbackOK]("tx.rollback-ok"),
}
