// Checks an Interlock log with Go's checksum-database packages, which share no code with Interlock.
//
//	check_log tree KEY CHECKPOINT_FILE RECORDS_FILE   the checkpoint is signed, and covers the first of these records
//	check_log proof KEY PROOF_FILE                    the proof holds; prints its record
package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "refused:", err)
		os.Exit(1)
	}
}

func require(holds bool, otherwise string) {
	if !holds {
		check(errors.New(otherwise))
	}
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func after(prefix, line string) string {
	require(strings.HasPrefix(line, prefix), "a line should start with "+prefix)
	return line[len(prefix):]
}

// tlog.ParseTree knows only the origin of Go's own log, so the three lines are read here.
func openCheckpoint(key, signed string) tlog.Tree {
	verifier := must(note.NewVerifier(key))
	lines := strings.Split(must(note.Open([]byte(signed), note.VerifierList(verifier))).Text, "\n")
	require(len(lines) == 4 && lines[0] == verifier.Name(), "the note is not a checkpoint of this log")
	return tlog.Tree{N: must(strconv.ParseInt(lines[1], 10, 64)), Hash: must(tlog.ParseHash(lines[2]))}
}

func checkTree(tree tlog.Tree, export string) {
	records := strings.Split(strings.TrimSuffix(export, "\n"), "\n")
	require(int64(len(records)) >= tree.N, "the checkpoint covers more records than there are")
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		hashes := make([]tlog.Hash, len(indexes))
		for i, index := range indexes {
			hashes[i] = stored[index]
		}
		return hashes, nil
	})
	for index, record := range records {
		stored = append(stored, must(tlog.StoredHashes(int64(index), []byte(record), reader))...)
	}
	require(must(tlog.TreeHash(tree.N, reader)) == tree.Hash, "the records have another root")
}

func checkProof(key, file string) {
	head, checkpoint, _ := strings.Cut(file, "\n\n")
	lines := strings.Split(head, "\n")
	require(len(lines) >= 3 && lines[0] == "c2sp.org/tlog-proof@v1", "the file is not a proof")
	record := must(base64.StdEncoding.DecodeString(after("extra ", lines[1])))
	index := must(strconv.ParseInt(after("index ", lines[2]), 10, 64))
	var proof tlog.RecordProof
	for _, line := range lines[3:] {
		proof = append(proof, must(tlog.ParseHash(line)))
	}
	tree := openCheckpoint(key, checkpoint)
	check(tlog.CheckRecord(proof, tree.N, tree.Hash, index, tlog.RecordHash(record)))
	fmt.Printf("%s\n", record)
}

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 4 && args[0] == "tree":
		checkTree(openCheckpoint(args[1], read(args[2])), read(args[3]))
	case len(args) == 3 && args[0] == "proof":
		checkProof(args[1], read(args[2]))
	default:
		fmt.Fprintln(os.Stderr, "usage: check_log tree KEY CHECKPOINT_FILE RECORDS_FILE | proof KEY PROOF_FILE")
		os.Exit(2)
	}
}
