// Command etcd is one member of a cluster that the fault suite can kill and
// freeze. Its arguments are a name, a data folder, a client address, and every
// member's NAME=PEER_URL with commas between them.
package main

import (
	"log"
	"net/url"
	"os"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
)

func main() {
	c := embed.NewConfig()
	c.Name, c.Dir, c.InitialCluster = os.Args[1], os.Args[2], os.Args[4]
	peers, err := types.NewURLsMap(c.InitialCluster)
	if err != nil {
		log.Fatal(err)
	}
	client := []url.URL{{Scheme: "http", Host: os.Args[3]}}
	c.ListenClientUrls, c.AdvertiseClientUrls = client, client
	c.ListenPeerUrls, c.AdvertisePeerUrls = peers[c.Name], peers[c.Name]
	c.EnableGRPCGateway, c.LogLevel = false, "error"
	c.TickMs, c.ElectionMs = 75, 600
	// A killed process loses nothing that it has handed to the kernel.
	c.UnsafeNoFsync = true
	// Data folders are copied and searched often, and each has two segments.
	wal.SegmentSizeBytes = 1 << 20

	member, err := embed.StartEtcd(c)
	if err == nil {
		err = <-member.Err()
	}
	log.Fatal(err)
}
