package trust

import (
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc/credentials"
)

// ToProxy returns config for a link on which only a proxy may answer. A CA that
// serves other purposes may well have given some other machine the same name.
func ToProxy(config *tls.Config) *tls.Config {
	config = config.Clone()
	config.VerifyConnection = func(state tls.ConnectionState) error {
		id, err := IdentityOf(state.PeerCertificates[0])
		if err == nil && id.Role != Proxy {
			err = fmt.Errorf("the server's certificate is that of %s, not of a proxy", id)
		}
		return err
	}
	return config
}

// Accept returns a gRPC server's credentials. They tell refused of each failed
// handshake, and end a connection when its caller's certificate expires.
func Accept(config *tls.Config, refused func(from net.Addr, err error)) credentials.TransportCredentials {
	return accepting{credentials.NewTLS(config), refused}
}

type accepting struct {
	credentials.TransportCredentials
	refused func(net.Addr, error)
}

func (a accepting) Clone() credentials.TransportCredentials {
	return accepting{a.TransportCredentials.Clone(), a.refused}
}

func (a accepting) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, auth, err := a.TransportCredentials.ServerHandshake(raw)
	if err != nil {
		a.refused(raw.RemoteAddr(), err)
		return nil, nil, err
	}
	expiry := auth.(credentials.TLSInfo).State.PeerCertificates[0].NotAfter
	return expiring{conn, time.AfterFunc(time.Until(expiry), func() { _ = raw.Close() })}, auth, nil
}

type expiring struct {
	net.Conn
	timer *time.Timer
}

func (e expiring) Close() error {
	e.timer.Stop()
	return e.Conn.Close()
}
