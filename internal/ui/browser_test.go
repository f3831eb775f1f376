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

// browser is a headless Chromium that shows a member's UI. It is worked by keyboard, except
// for double clicks, and an uncaught exception or a breach of the policy fails the test.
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
	run(b, chromedp.Steps(chromedp.Navigate("about:blank"), chromedp.Navigate(b.member.URL+"/ui/#"+address)))
}

// signIn fills in the form that a closed server's pages begin with.
func (b *browser) signIn(user, secret string) {
	b.t.Helper()
	b.fill("secret", secret)
	b.fill("user", user)
	b.press("main", "Sign in")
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

// lacks fails if the page, which must have been drawn, has a link or button with one of these texts.
func (b *browser) lacks(texts ...string) {
	b.t.Helper()
	for _, text := range eval[[]string](b, `() => [...document.querySelectorAll('main :is(a, button)')].map((e) => e.innerText.trim())`) {
		if slices.Contains(texts, text) {
			b.t.Errorf("%s offers %q", eval[string](b, `() => location.hash`), text)
		}
	}
}

type point struct{ X, Y float64 }

// locate waits for the first button with this text to be usable, and returns its middle.
func (b *browser) locate(text string) point {
	b.t.Helper()
	const find = `[...document.querySelectorAll('button')].find((e) => e.innerText === text && e.ariaDisabled !== 'true')`
	b.until("the button", `(text) => Boolean(`+find+`)`, text)
	return eval[point](b, `(text) => { const box = `+find+`.getBoundingClientRect(); return {X: box.x + box.width / 2, Y: box.y + box.height / 2}; }`, text)
}

// click is the nth of a series, so 2 ends a double click.
func (b *browser) click(at point, nth int) {
	b.t.Helper()
	run(b, chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(nth)))
}

// watchRequests counts the page's writes in window.writes. While window.hold is set, reads wait for the next write's answer.
func (b *browser) watchRequests() {
	b.t.Helper()
	eval[bool](b, `() => {
		const send = window.fetch;
		Object.assign(window, {writes: 0, hold: false, held: []});
		window.fetch = async (url, init) => {
			if (init.method === 'GET') {
				if (window.hold) await new Promise((release) => window.held.push({url: String(url), release}));
				return send(url, init);
			}
			window.writes++;
			const answer = await send(url, init);
			window.hold = false;
			for (const {release} of window.held.splice(0)) release();
			return answer;
		};
		return true;
	}`)
}

const wide, narrow = 1280, 390

func (b *browser) resize(width int64) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(width, 900))
}

// overflowing names what reaches past the window's edge or scrolls sideways, and plain words that are cut by a line's end.
const overflowing = `() => {
	const root = document.querySelector('dialog[open]') ?? document.body;
	const faults = [...root.querySelectorAll('*')]
		.filter((e) => e.checkVisibility() && (e.getBoundingClientRect().right > innerWidth || e.matches('.scroll, nav') && e.scrollWidth > e.clientWidth + 1))
		.map((e) => e.tagName + '.' + e.className);
	const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
	for (let node; (node = texts.nextNode());) {
		for (const word of node.parentElement.closest('code, pre, ins, del, .mono') ? [] : node.data.matchAll(/(?<=^| )[A-Za-z]{2,20}(?= |$)/g)) {
			const range = document.createRange();
			range.setStart(node, word.index);
			range.setEnd(node, word.index + word[0].length);
			if (range.getClientRects().length > 1) faults.push(word[0]);
		}
	}
	return faults.slice(0, 5);
}`

// picture checks that the page fits a phone. If $EKIDEN_SCREENSHOTS names a directory, it saves the page there, wide and narrow, light and dark.
func (b *browser) picture(name string) {
	b.t.Helper()
	for _, width := range []int64{narrow, wide} {
		b.resize(width)
		if faults := eval[[]string](b, overflowing); len(faults) > 0 {
			b.t.Errorf("at %d px, %s cuts off %q", width, name, faults)
		}
		if dir := os.Getenv("EKIDEN_SCREENSHOTS"); dir != "" {
			for _, theme := range []string{"dark", "light"} {
				eval[string](b, `(theme) => document.documentElement.dataset.theme = theme`, theme)
				file := filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, width, theme))
				if err := os.WriteFile(file, run(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
					b.t.Fatal(err)
				}
			}
		}
	}
}
