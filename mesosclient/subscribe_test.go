package mesosclient

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

func standby(t *testing.T, location string) string {
	return script{
		subscribe: func(p *peer) { p.redirect(location) },
		call:      func(*peer) { t.Error("a call reached the standby") },
	}.start(t)
}

// certificates returns a server's and a client's settings for 127.0.0.1.
func certificates() (server, client *tls.Config) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	return donor.TLS, donor.Client().Transport.(*http.Transport).TLSClientConfig
}

func TestCallsGoToTheMasterThatTheRedirectNamed(t *testing.T) {
	requests := make(chan peer, 1)
	leader := script{call: func(p *peer) {
		requests <- *p
		p.reply(http.StatusAccepted, "")
	}}.start(t)
	client := newClient(t, Config{Master: standby(t, "//"+leader+"/master/api/v1/scheduler"), Principal: "alice", Secret: "s3:cret"})
	sub := open(t, client)
	must(t, sub.Do(testContext(t), numbered(1)))

	got := <-requests
	user, password, _ := got.request.BasicAuth()
	if user != "alice" || password != "s3:cret" || got.request.Header.Get(streamIDHeader) != "stream-1" ||
		got.request.URL.Path != "/master/api/v1/scheduler" || got.request.Host != leader {
		t.Errorf("the request was %+v", got.request)
	}
	if got.call.GetFrameworkID().GetValue() != "framework-1" {
		t.Errorf("the call was %v", got.call)
	}
	if sub.Master() != "http://"+leader || sub.FrameworkID() != "framework-1" || client.Stats().Redirects != 1 {
		t.Errorf("subscribed to %s as %s with %+v", sub.Master(), sub.FrameworkID(), client.Stats())
	}
}

func TestSubscribePassesOverMastersThatCannotServe(t *testing.T) {
	for name, subscribe := range map[string]func(*peer){
		"no leader elected": func(p *peer) { p.reply(http.StatusServiceUnavailable, "No leader elected") },
		"still starting":    func(p *peer) { p.reply(http.StatusNotFound, "") },
		"dead":              func(p *peer) { p.Close() },
		"not HTTP":          func(p *peer) { p.write("SSH-2.0\r\n") },
		"not Mesos":         func(p *peer) { p.reply(http.StatusOK, "<html>") },
		"endless head":      func(p *peer) { p.write("HTTP/1.1 200 OK\r\nA: " + strings.Repeat("a", 2*maxReplySize)) },
		"no location":       func(p *peer) { p.redirect("") },
		"redirect loop":     func(p *peer) { p.redirect(schedulerPath) },
		"no SUBSCRIBED":     func(p *peer) { p.openStream(); p.event(scheduler.Event{Type: scheduler.Event_HEARTBEAT}) },
		"empty SUBSCRIBED":  func(p *peer) { p.openStream(); p.event(scheduler.Event{Type: scheduler.Event_SUBSCRIBED}) },
		"overtaken":         func(p *peer) { p.openStream(); p.refuse("Framework failed over") },
	} {
		t.Run(name, func(t *testing.T) {
			broken, leader := script{subscribe: subscribe}.start(t), script{}.start(t)
			config := Config{Master: broken, ConnectTimeout: 2 * patience}
			_, err := newClient(t, config).Subscribe(testContext(t), subscribeCall())
			wantError(t, err, ErrNoMaster)
			if text := err.Error(); !strings.Contains(text, broken) || strings.Contains(text, "\n") {
				t.Errorf("the error is not one line that names the master: %s", text)
			}
			config.Master += "," + leader
			if sub := open(t, newClient(t, config)); sub.Master() != "http://"+leader {
				t.Errorf("subscribed to %s", sub.Master())
			}
		})
	}
}

func TestFrozenMasterTimesOut(t *testing.T) {
	for _, subscribe := range []func(*peer){(*peer).freeze, (*peer).openStream} {
		client := newClient(t, Config{Master: script{subscribe: subscribe}.start(t), ConnectTimeout: 200 * time.Millisecond})
		_, err := client.Subscribe(testContext(t), subscribeCall())
		wantError(t, err, ErrNoMaster)
	}
}

func TestDeadLeaderIsTriedOnce(t *testing.T) {
	var tries atomic.Int32
	dead := script{subscribe: func(p *peer) { tries.Add(1); p.Close() }}.start(t)
	location := "//" + dead + schedulerPath
	client := newClient(t, Config{Master: standby(t, location) + "," + standby(t, location) + "," + dead})
	_, err := client.Subscribe(testContext(t), subscribeCall())
	wantError(t, err, ErrNoMaster)
	if tries.Load() != 1 || client.Stats().FailedAttempts != 1 {
		t.Errorf("%d tries, %+v", tries.Load(), client.Stats())
	}
}

func TestRedirectsHaveAHopLimit(t *testing.T) {
	var hops atomic.Int32
	master := script{subscribe: func(p *peer) {
		if n := hops.Add(1); n < 100 {
			p.redirect("/" + strconv.Itoa(int(n)))
		} else {
			p.subscribed(15)
		}
	}}.start(t)
	_, err := newClient(t, Config{Master: master}).Subscribe(testContext(t), subscribeCall())
	wantError(t, err, ErrNoMaster)
	if hops.Load() != maxRedirects+1 {
		t.Errorf("%d requests", hops.Load())
	}
}

func TestTLS(t *testing.T) {
	server, trust := certificates()
	secureStandby := func(location string) string {
		return script{tls: server, subscribe: func(p *peer) { p.redirect(location) }}.start(t)
	}
	leader := script{tls: server}.start(t)

	t.Run("is kept across a redirect", func(t *testing.T) {
		sub := open(t, newClient(t, Config{Master: secureStandby("//" + leader), TLS: trust}))
		must(t, sub.Do(testContext(t), numbered(1)))
	})
	t.Run("is never left", func(t *testing.T) {
		plain := script{subscribe: func(p *peer) { t.Error("SUBSCRIBE was sent in the clear"); p.Close() }}.start(t)
		_, err := newClient(t, Config{Master: secureStandby("http://" + plain), TLS: trust}).Subscribe(testContext(t), subscribeCall())
		wantError(t, err, ErrNoMaster)
	})
	t.Run("verifies the master", func(t *testing.T) {
		_, err := newClient(t, Config{Master: "https://" + leader}).Subscribe(testContext(t), subscribeCall())
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
			t.Errorf("got %v", err)
		}
	})
}

func TestRefusalsAreNotRetried(t *testing.T) {
	run := func(subscribe func(*peer)) error {
		other := script{subscribe: func(p *peer) { t.Error("another master was asked"); p.Close() }}.start(t)
		client := newClient(t, Config{Master: script{subscribe: subscribe}.start(t) + "," + other, Principal: "alice", Secret: "hunter2"})
		err := client.Run(testContext(t), plainSubscribe, drain)
		if errors.Is(err, ErrNoMaster) || errors.Is(err, ErrDisconnected) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
		return err
	}
	wantError(t, run(func(p *peer) { p.openStream(); p.refuse("Framework has been removed") }), ErrFrameworkRemoved)
	err := run(func(p *peer) { p.openStream(); p.refuse("Role 'a b' is invalid") })
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Message != "Role 'a b' is invalid" || errors.Is(err, ErrFrameworkRemoved) {
		t.Errorf("got %v", err)
	}
	for _, code := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden} {
		wantStatus(t, run(func(p *peer) { p.reply(code, "no") }), code)
	}
}

func TestSubscribeTakesOnlyASubscribeCall(t *testing.T) {
	client := newClient(t, Config{Master: script{call: func(*peer) { t.Error("the call was sent") }}.start(t)})
	for _, call := range []Call{{}, numbered(1)} {
		_, err := client.Subscribe(testContext(t), call)
		wantError(t, err, ErrInvalidCall)
	}
}

func TestCancellingEndsASubscribeThatHangs(t *testing.T) {
	ctx, cancel := context.WithCancelCause(testContext(t))
	reason := errors.New("shutting down")
	master := script{subscribe: func(*peer) { cancel(reason) }}.start(t)
	_, err := newClient(t, Config{Master: master, ConnectTimeout: time.Hour}).Subscribe(ctx, subscribeCall())
	wantError(t, err, reason)
}
