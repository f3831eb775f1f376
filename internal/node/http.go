package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/ui"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

const (
	readHeaderTimeout = 10 * time.Second
	idleTimeout       = 2 * time.Minute
)

func (n *Node) newAPI() *api.Server {
	config := n.config.API
	config.Events, config.Log, config.UI = n.hub, n.log, ui.Handler()
	config.Metrics = promhttp.HandlerFor(prometheus.GathererFunc(n.gather), promhttp.HandlerOpts{})
	config.Series, config.Observe = n.series.recent, n.metrics.observeRequest
	config.Info.MasterURL, config.Spec.Mesos = n.masterURL, n.mesosRelease
	config.AnnounceKeys, config.AskMaster = n.announceKeys, n.config.Mesos.Query
	config.Backup = backup.Handler("Ekiden "+config.Info.Version+" at "+config.Member, n.View)
	config.MesosTrouble = n.config.Mesos.Trouble
	return api.New(n, config)
}

// serve starts serving the API, and returns the function that ends it.
func (n *Node) serve() (shutDown func()) {
	handler := n.newAPI()
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: readHeaderTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelWarn), ConnContext: rest.ConnContext,
	}
	var serving sync.WaitGroup
	for _, listener := range n.config.Listeners {
		serving.Go(func() {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				n.stop(fmt.Errorf("serving the API: %w", err))
			}
		})
	}
	return func() {
		handler.Close()
		ctx, cancel := context.WithTimeout(context.Background(), n.config.ShutdownTimeout)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
		serving.Wait()
	}
}

// SendReport gives this member's report to the leader, whichever member that is.
// A report may be repeated, so after an error the caller simply sends the next.
func (n *Node) SendReport(ctx context.Context, report scheduler.Report) error {
	peer, cluster := n.config.API, n.Context()
	if cluster.Leader {
		return n.Report(ctx, report)
	}
	leader := cluster.LeaderAddress
	if leader == "" || leader == peer.Member {
		return fmt.Errorf("%w: there is no leader", election.ErrNotLeader)
	}
	if err := peer.Peer().Post(ctx, leader, wire.ReportsPath, report); err != nil {
		return fmt.Errorf("reporting to %s: %w", leader, err)
	}
	return nil
}
