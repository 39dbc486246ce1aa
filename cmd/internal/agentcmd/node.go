package agentcmd

import (
	"net"
	"os"

	"github.com/spf13/pflag"

	"github.com/resound/resound/agent"
)

const accountFolder = "/var/run/secrets/kubernetes.io/serviceaccount/"

type nodeOptions struct {
	agent.Kubernetes
	on bool
}

func (n *nodeOptions) register(flags *pflag.FlagSet) {
	flags.BoolVar(&n.on, "kubernetes", false, "serve the pods of the node that --host names, on --listen; takes no --app or --root")
	flags.StringVar(&n.URL, "kube-api", "", "`URL` of the API server (default: that of the pod's cluster)")
	flags.StringVar(&n.CAFile, "kube-ca", accountFolder+"ca.crt", "PEM `file` of the API server's CA")
	flags.StringVar(&n.TokenFile, "kube-token-file", accountFolder+"token", "`file` with the agent's own service account token")
	flags.StringVar(&n.Audience, "kube-audience", "resound", "the `audience` that pods' tokens must have")
}

func (n *nodeOptions) config() *agent.Kubernetes {
	if !n.on {
		return nil
	}
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); n.URL == "" && host != "" {
		n.URL = "https://" + net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT"))
	}
	return &n.Kubernetes
}
