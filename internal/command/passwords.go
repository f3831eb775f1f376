package command

import (
	"log/slog"
	"os"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/access"
)

func (f *httpFlags) hasPasswords() bool { return f.Credentials != "" || f.CredentialsFile != "" }

// passwords checks both flags. It returns nil unless they come from a file.
func (f *httpFlags) passwords(log *slog.Logger) (func() []access.Password, error) {
	given, err := access.ParsePasswords(access.SplitPasswords(f.Credentials))
	switch {
	case err != nil:
		return nil, badFlagf("--http_credentials %v", err)
	case f.Credentials != "" && f.CredentialsFile != "":
		return nil, badFlagf("give either --http_credentials or --http_credentials_file")
	case len(given) > 1:
		log.Warn("--http_credentials is read as a list, with a comma before each further user:password", "passwords", len(given))
	}
	if f.CredentialsFile == "" {
		return nil, nil
	}
	file, err := newReloading("the list of passwords", log, func() ([]access.Password, error) { return readPasswords(f.CredentialsFile) }, f.CredentialsFile)
	return file.get, err
}

// readPasswords refuses a file without any, which would open the server to everybody.
func readPasswords(file string) ([]access.Password, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, badFlagf("--http_credentials_file: %v", err)
	}
	passwords, err := access.ParsePasswords(strings.FieldsFunc(string(data), func(c rune) bool { return c == '\n' || c == '\r' }))
	if err != nil || len(passwords) == 0 {
		return nil, badFlagf("--http_credentials_file must have one or more lines of user:password, with neither empty")
	}
	return passwords, nil
}
