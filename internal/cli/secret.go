package cli

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

type secretCommand struct {
	Set    setSecretCommand    `cmd:"" help:"Set a secret to what is on standard input."`
	List   listSecretsCommand  `cmd:"" help:"List secrets and their users. Nothing shows a value."`
	Delete deleteSecretCommand `cmd:"" help:"Delete a secret that is not in use."`
	Rotate rotateKeyCommand    `cmd:"" help:"Seal all secrets with the last key in --secrets_key_file."`
}

// secretID is an argument that names a secret. It is canonical.
type secretID string

// UnmarshalText does not quote what it refuses, which may be a value in the wrong place.
func (id *secretID) UnmarshalText(text []byte) error {
	if *id = secretID("/" + strings.TrimPrefix(string(text), "/")); !spec.ValidSecretID(string(*id)) {
		return usagef("that is not the id of a secret, such as /shop/db")
	}
	return nil
}

type setSecretCommand struct {
	ID secretID `arg:"" help:"Its group and its name, as /shop/db. Apps and pods in and below that group may use it."`
	// Misplaced keeps kong from quoting a value that was given as an argument.
	Misplaced []string `arg:"" optional:"" name:"none" help:"The value is never an argument."`
	Exact     bool     `help:"Keep the newline at the end of a value of one line."`
	Restart   bool     `help:"Replace the instances of all that use it, as one release."`
	Deploying `embed:""`
}

func (c *setSecretCommand) Run(ctx context.Context, t *Terminal) error {
	if len(c.Misplaced) > 0 {
		return usagef("the value comes from standard input, since arguments show in the process list and the shell's history")
	}
	value, err := c.read(t)
	if err != nil {
		return err
	}
	body, _ := json.Marshal(wire.SecretValue{Base64: base64.StdEncoding.EncodeToString(value)}) // strings always have a form
	query := c.query()
	query.Set("restart", strconv.FormatBool(c.Restart))
	return c.run(t, func(s session) error {
		var set wire.SecretChange
		if _, err := s.do(ctx, call{http.MethodPut, v1 + "/secrets" + string(c.ID), query, body}, &set); err != nil {
			return err
		}
		if s.linef("The secret %s is set.", c.ID); set.Plan != nil && len(set.UsedBy) > 0 {
			return c.deploy(ctx, s, func() (wire.Plan, error) { return *set.Plan, nil })
		} else if len(set.UsedBy) > 0 {
			s.linef("Running instances of %s keep what they were started with; --restart replaces them.", abridge(set.UsedBy, len(set.UsedBy)))
		}
		return s.document(set)
	})
}

// read takes the newline off a single line, as echo and editors leave one. A file of several lines stays as it is.
func (c *setSecretCommand) read(t *Terminal) (value []byte, err error) {
	if file, ok := t.In.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		fmt.Fprintf(t.Err, "Value of %s: ", c.ID)
		value, err = term.ReadPassword(int(file.Fd()))
		fmt.Fprintln(t.Err)
	} else {
		value, err = io.ReadAll(io.LimitReader(t.In, spec.MaxSecretBytes+3))
	}
	if line, rest, ends := bytes.Cut(value, []byte("\n")); ends && len(rest) == 0 && !c.Exact && spec.IsText(value) {
		value = bytes.TrimSuffix(line, []byte("\r"))
	}
	if err == nil && (len(value) == 0 || len(value) > spec.MaxSecretBytes) {
		err = fmt.Errorf("standard input must have from 1 to %d bytes, so nothing was changed", spec.MaxSecretBytes)
	}
	return value, err
}

type listSecretsCommand struct {
	Group   serviceID `arg:"" optional:"" help:"List only those in and below this group."`
	Listing `embed:""`
	Remote  `embed:""`
}

func (c *listSecretsCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		page, err := list[wire.Secret](ctx, s.client, v1+"/secrets", url.Values{"group": {string(c.Group)}}, c.limit(s.output))
		if err != nil {
			return err
		}
		rows := [][]string{{"ID", "AGE", "KEY", "USERS"}}
		for _, secret := range page.Items {
			rows = append(rows, []string{secret.ID, age(secret.Updated), secret.Key, abridge(secret.UsedBy, len(secret.UsedBy))})
		}
		s.table(rows)
		s.showRest(len(page.Items), page.Total)
		for _, secret := range page.Items {
			if len(secret.Behind) > 0 {
				s.paintf(yellow, "The release of %s was rolled back, so %s get its earlier value until they are changed or restarted.", secret.ID, abridge(secret.Behind, len(secret.Behind)))
			}
		}
		return s.document(page.Items)
	})
}

type deleteSecretCommand struct {
	ID     secretID `arg:"" help:"A secret."`
	Remote `embed:""`
}

func (c *deleteSecretCommand) Run(ctx context.Context, t *Terminal) error {
	return c.remove(ctx, t, "secret", string(c.ID))
}

// remove deletes a secret or a quota.
func (r *Remote) remove(ctx context.Context, t *Terminal, kind, id string) error {
	return r.run(t, func(s session) error {
		if _, err := s.do(ctx, call{method: http.MethodDelete, path: strings.TrimSuffix(v1+"/"+kind+"s"+id, "/")}, nil); err != nil {
			return err
		}
		s.linef("The %s %s is deleted.", kind, id)
		return s.document(map[string]string{"id": id})
	})
}

type rotateKeyCommand struct {
	Force  bool `help:"Go on although a member lacks the new key, or an old key is lost."`
	Remote `embed:""`
}

func (c *rotateKeyCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		done, err := post[wire.Rotation](ctx, s.client, wire.SecretKeysPath+"/rotate", Forcing{c.Force}.query(), nil)
		if err != nil {
			return err
		}
		s.linef("The key %s is in use, and seals %s.", done.Key, count(done.Secrets, "secret"))
		if err := s.document(done); err != nil || len(done.Unopened) == 0 {
			s.linef("Members need no other key. Keep the old ones for as long as the backups that were made with them.")
			return err
		}
		return fmt.Errorf("no key opens these secrets, which must be set again: %s", strings.Join(done.Unopened, ", "))
	})
}
