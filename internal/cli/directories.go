package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var extensions = []string{".json", ".yaml", ".yml"}

// files returns the arguments, with the files below each directory in its place.
func (f *Files) files() (names []string, found faults) {
	for _, name := range f.Names {
		if info, err := os.Stat(name); name == "-" || err != nil || !info.IsDir() {
			names = append(names, name)
			continue
		}
		below, err := f.below(name)
		if err != nil {
			found = append(found, fault{File: name, Message: err.Error()})
		}
		names = append(names, below...)
	}
	return names, found
}

// below passes over what is hidden, and the files of variables.
func (f *Files) below(directory string) (names []string, _ error) {
	if clean := filepath.Clean(directory); clean == string(filepath.Separator) {
		return nil, errors.New("it is the root of the file system, as an unset variable would leave it")
	}
	err := fs.WalkDir(os.DirFS(directory), ".", func(path string, entry fs.DirEntry, err error) error {
		name := filepath.Join(directory, path)
		switch {
		case err != nil || path == ".":
			return err
		case strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(name))) && !f.isVarFile(name):
			names = append(names, name)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = errors.New("it holds no .json, .yaml or .yml file")
	}
	return names, err
}

func (f *Files) isVarFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && slices.ContainsFunc(f.VarFiles, func(other string) bool {
		otherInfo, err := os.Stat(other)
		return err == nil && os.SameFile(info, otherInfo)
	})
}
