package integration

import (
	"io"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
)

// A proxy stands between clients and a server on loopback, and can lose replies.
type proxy struct {
	address string
	target  atomic.Pointer[server]
	toDrop  atomic.Int32 // replies that are yet to be lost, each with its connection

	mu    sync.Mutex
	conns []net.Conn
}

func startProxy(t *testing.T, target *server) *proxy {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	p := &proxy{address: listener.Addr().String()}
	p.target.Store(target)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		p.killConnections()
	})
	return p
}

func (p *proxy) serve(client net.Conn) {
	defer client.Close()
	upstream, err := net.Dial("tcp", p.target.Load().address)
	if err != nil {
		return
	}
	defer upstream.Close()
	p.mu.Lock()
	p.conns = append(p.conns, client, upstream)
	p.mu.Unlock()
	go io.Copy(upstream, client)

	buffer := make([]byte, 64<<10)
	for {
		n, err := upstream.Read(buffer)
		if err != nil || p.drops(buffer[:n]) {
			return
		}
		client.Write(buffer[:n])
	}
}

// drops loses only a reply to a put that stored something, which is the hard case.
func (p *proxy) drops(reply []byte) bool {
	left := p.toDrop.Load()
	return left > 0 && storedReply.Match(reply) && p.toDrop.CompareAndSwap(left, left-1)
}

var storedReply = regexp.MustCompile(`= \d+ \d+ \+`)

func (p *proxy) killConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
	p.conns = nil
}

func (p *proxy) switchTo(target *server) {
	p.target.Store(target)
	p.killConnections()
}
