package client

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Raw is a connection with channel 1 open and no heartbeats. One goroutine may
// read from it while another sends.
type Raw struct {
	conn  net.Conn
	in    *bufio.Reader
	spill []byte // Holds a frame that is larger than in's buffer.
}

// Dial connects and opens channel 1. bufferBytes sizes reads; trust may be nil.
func Dial(ctx context.Context, url string, trust *tls.Config, bufferBytes int) (*Raw, error) {
	uri, err := amqp.ParseURI(url)
	if err != nil {
		return nil, err
	}
	conn, err := dial(ctx, uri, trust)
	if err != nil {
		return nil, err
	}
	r := &Raw{conn: conn, in: bufio.NewReaderSize(conn, bufferBytes)}
	const channelMax = uint16(2047)
	properties := Table{"capabilities": Table{"consumer_cancel_notify": true, "authentication_failure_close": true}}
	login := []byte("\x00" + uri.Username + "\x00" + uri.Password)
	tuneOk := Method(0, connectionTuneOk, channelMax, uint32(FrameMax), uint16(0))
	for _, step := range []struct {
		request []byte
		reply   uint32
	}{
		{[]byte("AMQP\x00\x00\x09\x01"), connectionStart},
		{Method(0, connectionStartOk, properties, "PLAIN", login, "en_US"), connectionTune},
		{append(tuneOk, Method(0, connectionOpen, uri.Vhost, "", uint8(0))...), connectionOpen + 1},
		{Method(1, ChannelOpen, ""), ChannelOpen + 1},
	} {
		if _, err := r.exchange(step.request, step.reply); err != nil {
			_ = conn.Close()
			return nil, fmt.Errorf("handshake: %w", err)
		}
	}
	return r, nil
}

// Send writes encoded frames.
func (r *Raw) Send(frames []byte) error {
	_, err := r.conn.Write(frames)
	return err
}

// Call sends a method on a channel and returns the fields of its reply, which
// must be the next frame.
func (r *Raw) Call(channel uint16, id uint32, fields ...any) ([]byte, error) {
	return r.exchange(Method(channel, id, fields...), id+1)
}

func (r *Raw) exchange(request []byte, reply uint32) ([]byte, error) {
	if err := r.Send(request); err != nil {
		return nil, err
	}
	kind, payload, err := r.Next()
	if err != nil {
		return nil, err
	}
	if kind != FrameMethod || be.Uint32(payload) != reply {
		return nil, fmt.Errorf("want method %d.%d, got a frame of kind %d: %.16x", reply>>16, reply&0xFFFF, kind, payload)
	}
	return payload[4:], nil
}

// Idle reports whether Next may have to wait for the broker.
func (r *Raw) Idle() bool { return r.in.Buffered() <= frameHead }

// Next returns the next frame. The payload is valid until the following call.
// A close, a cancel and a refused publish are errors.
func (r *Raw) Next() (kind byte, payload []byte, err error) {
	head, err := r.in.Peek(frameHead)
	if err != nil {
		return 0, nil, err
	}
	size := int(be.Uint32(head[3:])) + frameHead + 1
	var frame []byte
	switch {
	case size > FrameMax:
		err = fmt.Errorf("a frame of %d bytes is over the agreed limit", size)
	case size > r.in.Size():
		if r.spill == nil {
			r.spill = make([]byte, FrameMax)
		}
		frame = r.spill[:size]
		_, err = io.ReadFull(r.in, frame)
	default:
		if frame, err = r.in.Peek(size); err == nil {
			_, err = r.in.Discard(size)
		}
	}
	if err != nil {
		return 0, nil, err
	}
	if frame[size-1] != frameEnd {
		return 0, nil, errors.New("a frame has no end marker")
	}
	kind, payload = frame[0], frame[frameHead:size-1]
	if kind == FrameMethod {
		switch be.Uint32(payload) {
		case connectionClose, channelClose:
			err = fmt.Errorf("closed by the broker: %s", payload[7:7+int(payload[6])])
		case basicCancel:
			err = errors.New("the broker cancelled a consumer")
		case basicNack:
			err = errors.New("the broker refused a publish")
		}
	}
	return kind, payload, err
}

// Close ends the connection by the closing handshake, so that the broker has
// seen all that was sent. It passes over deliveries that are still on their way.
func (r *Raw) Close() (err error) {
	defer func() { err = errors.Join(err, r.conn.Close()) }()
	const success = uint16(200)
	if err := r.Send(Method(0, connectionClose, success, "", uint32(0))); err != nil {
		return err
	}
	for {
		kind, payload, err := r.Next()
		if err != nil || kind == FrameMethod && be.Uint32(payload) == connectionClose+1 {
			return err
		}
	}
}
