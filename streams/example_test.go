package streams_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/ekiden-mesos/ekiden/streams"
)

func Example() {
	words := streams.FromSeq(slices.Values([]string{"1", "2", "3", "4"}))
	numbers := streams.Then(words, func(_ context.Context, word string, emit func(int)) error {
		n, err := strconv.Atoi(word)
		if err != nil {
			return err
		}
		emit(n)
		return nil
	})
	even := streams.Filter(numbers, func(n int) bool { return n%2 == 0 })
	err := even.Run(context.Background(), func(_ context.Context, n int) error {
		fmt.Println(n)
		return nil
	})
	fmt.Println(err)
	// Output:
	// 2
	// 4
	// <nil>
}
