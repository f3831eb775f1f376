package local_test

import (
	"fmt"
	"log"
	"os"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/local"
)

func Example() {
	dir, err := os.MkdirTemp("", "cluster")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	cluster, err := local.Start(local.Config{Dir: dir, Agents: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	// Tasks launched through this client are real processes.
	client, err := mesosclient.New(mesosclient.Config{Master: cluster.URL(), Principal: cluster.Principal, Secret: cluster.Secret})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	fmt.Println(len(cluster.Agents()), "agents")
	// Output: 2 agents
}
