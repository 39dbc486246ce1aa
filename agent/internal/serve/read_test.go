package serve

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/resound/resound/internal/testkit"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/api"
)

func TestNoConfigIsUnavailable(t *testing.T) {
	f := newFixture(t)
	for _, network := range []string{"unix", "tcp"} {
		requirePrefix(t, f.call(network, "", "/v1/apps/orders", ""), `503 {"error":"unavailable`)
		requirePrefix(t, f.call(network, "", "/v1/apps/orders/files/a", ""), `503`)
	}
	_, err := f.agent().GetConfig(t.Context(), &api.GetConfigRequest{App: "orders"})
	equal(t, status.Code(err), codes.Unavailable)

	// A first release that fails is taken back, with its folder.
	f.publish("orders", Config{Version: "v1"})
	testkit.Must(t, os.RemoveAll(filepath.Join(f.root, "orders")))
	f.publish("orders", Config{})
	requirePrefix(t, f.call("unix", "", "/v1/apps/orders", ""), "503")
}

func TestHTTPKeepsEveryByteAndDigit(t *testing.T) {
	f := newFixture(t)
	f.publish("orders", Config{
		Version: "v1", Remote: []byte("{\"id\": 9007199254740995, \"ratio\": 2.0}\n"), EnvVars: []string{"A=1"},
		Files: map[string][]byte{"conf/a.txt": []byte("<é>\r\n\x00"), "key.der": {0xff, 0, 1}},
	})
	equal(t, f.call("unix", "", "/v1/apps/orders", ""), `200 {"version":"v1","values":{"id":9007199254740995,"ratio":2.0},`+
		`"files":{"conf/a.txt":"<é>\r\n\u0000"},"binary_files":{"key.der":"/wAB"},"env_vars":["A=1"],"args":[],`+
		`"source":"etcd","current_at":null,"stale_seconds":null}`+"\n")
	equal(t, f.call("unix", "", "/v1/apps/orders/files/key.der", ""), "200 \xff\x00\x01")
	equal(t, f.call("unix", "", "/v1/apps/orders/files/conf/a.txt", ""), "200 <é>\r\n\x00")
	requirePrefix(t, f.call("unix", "", "/v1/apps/orders/files/.token", ""), "404")
	requirePrefix(t, f.call("unix", "", "/healthz", ""), "418")
}

func TestAnswersSayHowStaleTheyMayBe(t *testing.T) {
	f, then := newFixture(t), time.Now().Add(-time.Hour)
	f.publish("orders", Config{Version: "v1"}).SetOrigin(Origin{Source: Disk, Current: then})
	var d api.Document
	testkit.Must(t, json.Unmarshal([]byte(strings.TrimPrefix(f.call("unix", "", "/v1/apps/orders", ""), "200 ")), &d))
	if d.Source != "disk" || !d.CurrentAt.Equal(then) || *d.StaleSeconds < 3600 || string(d.Values) != "{}" {
		t.Errorf("got %+v", d)
	}
}

func TestLongPollEndsWithTheNextVersion(t *testing.T) {
	f := newFixture(t)
	app := f.publish("orders", Config{Version: "v1"})
	requirePrefix(t, f.call("unix", "", "/v1/apps/orders?after=v0", ""), `200 {"version":"v1"`)
	published := make(chan error, 1)
	time.AfterFunc(50*time.Millisecond, func() { published <- app.Publish(Config{Version: "v2"}, Origin{}) })
	requirePrefix(t, f.call("unix", "", "/v1/apps/orders?after=v1", ""), `200 {"version":"v2"`)
	testkit.Must(t, <-published)
}

func TestWatchTellsRemoteChangesFromOthers(t *testing.T) {
	f := newFixture(t)
	large := bytes.Repeat([]byte{0xff}, schema.MaxFileBytes)
	c := Config{Version: "v1", Files: map[string][]byte{"a": large}}
	f.publish("orders", c)
	stream, err := f.agent().WatchConfig(t.Context(), &api.WatchConfigRequest{App: "orders"})
	testkit.Must(t, err)
	last, err := stream.Recv()
	testkit.Must(t, err)
	equal(t, bytes.Equal(last.GetFiles()["a"], large), true)

	for _, step := range []struct {
		change func()
		local  bool
	}{
		{func() { c.Version, c.Remote = "v2", []byte(`{"a":1}`) }, false},
		{func() { c.Version, c.Files = "v3", map[string][]byte{"a": nil} }, true},
		{func() { c.Version, c.EnvVars = "v4", []string{"A=1"} }, true},
		{func() { c.Version, c.Args = "v5", []string{"\xff"} }, true},
		{func() { c.Restart = 7 }, false},
	} {
		f.publish("orders", c) // the same again sends nothing
		step.change()
		f.publish("orders", c)
		next, err := stream.Recv()
		testkit.Must(t, err)
		equal(t, next.GetVersion(), string(c.Version))
		equal(t, next.GetRestart(), uint64(c.Restart))
		equal(t, next.GetLocal() != last.GetLocal(), step.local)
		last = next
	}
}

func TestHealthAndReflectionNeedNoToken(t *testing.T) {
	f := newFixture(t)
	conn := f.dial(f.addr)
	health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: "resound.v1.Agent"})
	testkit.Must(t, err)
	equal(t, health.GetStatus(), grpc_health_v1.HealthCheckResponse_SERVING)

	stream, err := grpc_reflection_v1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	testkit.Must(t, err)
	testkit.Must(t, stream.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}}))
	services, err := stream.Recv()
	testkit.Must(t, err)
	equal(t, strings.Contains(services.String(), "resound.v1.Agent"), true)
}
