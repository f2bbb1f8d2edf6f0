package sandbox

import (
	"context"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// reservations keeps the sockets of reserve from the garbage collector, which would close them.
var reservations sync.Map

// freePort picks below the ephemeral range, where no outgoing connection can take the port before
// the server binds it, or while the server restarts.
func freePort() string {
	for {
		port := strconv.Itoa(10000 + rand.IntN(20000))
		if reserve(port) {
			return port
		}
	}
}

// reserve claims a free TCP port until this process ends. It binds the UDP port of the same number,
// which the sandboxes of other processes also try, and which leaves the TCP port free for the server.
func reserve(port string) bool {
	var config net.ListenConfig
	reservation, err := config.ListenPacket(context.Background(), "udp", loopback(port))
	if err != nil {
		return false
	}
	reservations.Store(port, reservation)
	listener, err := config.Listen(context.Background(), "tcp", loopback(port))
	if err != nil {
		return false
	}
	return listener.Close() == nil
}

func loopback(port string) string { return "127.0.0.1:" + port }
