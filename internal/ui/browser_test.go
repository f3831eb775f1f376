package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func TestMain(m *testing.M) { noderig.Main(m) }

// browser is a headless Chromium that shows a member's UI. It is worked by keyboard
// alone, and an uncaught exception or a breach of the policy fails the test.
type browser struct {
	t      testing.TB
	ctx    context.Context
	member *noderig.Member
	// provoked is set by a test that is about to breach the policy on markup itself.
	provoked atomic.Bool
}

func chromium(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	return path
}

// browse starts a member and a browser.
func browse(t testing.TB, opts noderig.Options) *browser {
	t.Helper()
	chromium(t)
	return newBrowser(t, noderig.Start(t, opts))
}

var simulated = noderig.Options{Args: []string{"--simulate"}}

func newBrowser(t testing.TB, member *noderig.Member) *browser {
	t.Helper()
	// chromedp turns the sandbox off only for root, for whom Chromium would not start otherwise.
	allocator, release := chromedp.NewExecAllocator(context.Background(), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(chromium(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(noderig.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})...)
	ctx, cancel := chromedp.NewContext(allocator)
	var watching sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		release()
		watching.Wait()
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	b := &browser{t: t, ctx: ctx, member: member}
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err == nil && !message.IsException() && strings.Contains(message.Text, "TrustedHTML") && b.provoked.CompareAndSwap(true, false) {
				continue
			}
			// A refused request is logged too, and is the page's to handle.
			if err == nil && (message.IsException() || message.Type == chromedp.ConsoleError) && !strings.Contains(message.Text, "Failed to load resource") {
				t.Errorf("the browser's console has: %v", message)
			}
		}
	})
	return b
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, noderig.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// eval calls a JavaScript function with string arguments.
func eval[T any](b *browser, function string, args ...string) T {
	b.t.Helper()
	list, _ := json.Marshal(append([]string{}, args...))
	return run(b, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, list)))
}

// until waits for a JavaScript function to return true.
func (b *browser) until(what, function string, args ...string) {
	b.t.Helper()
	for deadline := time.Now().Add(noderig.Patience); !eval[bool](b, function, args...); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s %q. The page says:\n%s", what, args, eval[string](b, `() => document.body.innerText`))
		}
	}
}

// open loads the UI afresh at an address such as "/apps/web".
func (b *browser) open(address string) {
	b.t.Helper()
	base := b.member.URL
	if b.member.Credentials != "" {
		base = strings.Replace(base, "//", "//"+b.member.Credentials+"@", 1)
	}
	run(b, chromedp.Steps(chromedp.Navigate("about:blank"), chromedp.Navigate(base+"/ui/#"+address)))
}

// see waits until an element that matches the selector shows the text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.until("the text", `(selector, text) => [...document.querySelectorAll(selector)].some((e) => e.checkVisibility() && e.innerText.includes(text))`, selector, text)
}

// count waits until n elements match the selector.
func (b *browser) count(selector string, n int) {
	b.t.Helper()
	b.until("the count", `(selector, n) => document.querySelectorAll(selector).length === Number(n)`, selector, fmt.Sprint(n))
}

func (b *browser) keys(keys string) {
	b.t.Helper()
	run(b, chromedp.KeyEvent(keys))
}

// press focuses the first link or button with this text, within the selector, and presses Enter.
func (b *browser) press(within, text string) {
	b.t.Helper()
	b.until("the control", `(within, text) => [...document.querySelectorAll(within + ' :is(a, button)')].some((e) =>
		e.innerText.trim() === text && e.ariaDisabled !== 'true' && (e.focus(), document.activeElement === e))`, within, text)
	b.keys(kb.Enter)
}

// confirm presses a button of the dialog, and waits for it to close.
func (b *browser) confirm(label string) {
	b.t.Helper()
	b.press("dialog", label)
	b.count("dialog[open]", 0)
}

func (b *browser) focus(selector string) {
	b.t.Helper()
	b.until("the field", `(selector) => {
		const e = document.querySelector(selector);
		e?.focus();
		e?.select?.();
		return document.activeElement === e;
	}`, selector)
}

// fill replaces the text of the field with this name.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	b.focus(fmt.Sprintf("[name=%q]", name))
	b.keys(kb.Backspace)
	run(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.InsertText, input.InsertTextParams{Text: text})
		return err
	}))
}

// picture saves a screenshot if $EKIDEN_SCREENSHOTS names a directory.
func (b *browser) picture(name string) {
	b.t.Helper()
	if dir := os.Getenv("EKIDEN_SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), run(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
			b.t.Fatal(err)
		}
	}
}
