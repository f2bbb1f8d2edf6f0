package sandbox

import (
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// SetRoundTrip puts every proxy, and the router of Spaces, that far away for the connections that are made from now on.
func (s *Sandbox) SetRoundTrip(roundTrip time.Duration) { s.roundTrip.Store(int64(roundTrip)) }

// distantListener delays bytes and not requests, so a TLS handshake and the events of a watch are late too.
type distantListener struct {
	net.Listener
	roundTrip *atomic.Int64
}

func (l distantListener) Accept() (net.Conn, error) {
	client, err := l.Listener.Accept()
	oneWay := time.Duration(l.roundTrip.Load()) / 2
	if err != nil || oneWay == 0 {
		return client, err
	}
	return delayed(client, oneWay), nil
}

func delayed(client net.Conn, oneWay time.Duration) net.Conn {
	near, far := net.Pipe()
	go relay(far, client, oneWay)
	go relay(client, far, oneWay)
	return near
}

// relay goes on reading while earlier bytes are under way, so the delay does not limit the throughput.
func relay(to, from net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 4096)
	go func() {
		defer func() { _ = to.Close() }()
		for p := range underWay {
			time.Sleep(time.Until(p.due))
			if _, err := to.Write(p.data); err != nil {
				_ = from.Close() // That ends the reading below.
			}
		}
	}()
	defer close(underWay)
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if n > 0 {
			underWay <- packet{slices.Clone(buffer[:n]), time.Now().Add(delay)}
		}
		if err != nil {
			return
		}
	}
}
