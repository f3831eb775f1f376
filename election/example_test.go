package election_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
)

func Example() {
	elector := election.Solo("localhost:8080")
	work := func(_ context.Context, term election.Term) error {
		fmt.Println(term.Member, "leads")
		return nil
	}
	fmt.Println(elector.Lead(context.Background(), work))
	fmt.Println(errors.Is(elector.Lead(context.Background(), work), election.ErrNotLeader))
	// Output:
	// localhost:8080 leads
	// <nil>
	// true
}

func ExampleOnZooKeeper() {
	conn, err := election.Connect("zk://localhost:2181/my-framework", election.Options{SessionTimeout: 5 * time.Second})
	if err != nil {
		log.Print(err)
		return
	}
	defer conn.Close()
	err = election.OnZooKeeper(conn, "localhost:8080").Lead(context.Background(), func(ctx context.Context, term election.Term) error {
		log.Println("leading in term", term.Number)
		<-ctx.Done()
		return nil
	})
	log.Println("exiting:", err)
}
