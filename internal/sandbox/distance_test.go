package sandbox

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestMessagesUnderWayShareOneRoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, accepted := net.Pipe()
		server := delayed(accepted, 25*time.Millisecond)
		go func() {
			_, _ = io.CopyN(server, server, 3)
			_ = server.Close()
		}()
		started := time.Now()
		for _, message := range []string{"a", "b", "c"} {
			if _, err := io.WriteString(client, message); err != nil {
				t.Fatal(err)
			}
		}
		echo, err := io.ReadAll(client)
		if took := time.Since(started); err != nil || string(echo) != "abc" || took != 50*time.Millisecond {
			t.Errorf("got %q, %v after %s, want abc after 50ms", echo, err, took)
		}
	})
}
