package rehook

import (
	"slices"
	"time"
	"unsafe"

	"rehook.dev/sdk/internal/abi"
)

func sendTask(task *Task, to uint32) {
	handle := startTask(task, to)
	abi.ActionInStage(handle, task.Stage)
	sendIf(task.Destructive, abi.Destructive, handle)
	sendIf(task.AtMostOnce, abi.AtMostOnce, handle)
	sendIf(task.HideOutput, abi.HideOutput, handle)
	if task.RepeatEvery != 0 {
		abi.RepeatEvery(handle, wholeSeconds(task.RepeatEvery))
	}
	if task.TimeLimit != 0 {
		abi.TimeLimit(handle, wholeSeconds(task.TimeLimit))
	}
	for _, code := range task.AcceptCodes {
		abi.AcceptCode(handle, code)
	}
	if task.Namespace != "" {
		abi.InNamespace(handle, task.Namespace)
	}
	abi.DropAction(handle)
}

func startTask(task *Task, to uint32) uint32 {
	if send := task.Send; send != nil {
		target := openRequest(send.Target)
		defer abi.DropRequest(target)
		body, count := abi.List(send.Body, pieceWords)
		return abi.Send(to, task.Key, send.Method, target, body, count)
	}
	if exec := task.Exec; exec != nil {
		command, words := abi.List(exec.Command, abi.Text)
		input, count := abi.List(exec.Input, pieceWords)
		return abi.Exec(to, task.Key, exec.Pod, exec.Container, command, words, input, count)
	}
	return abi.Evict(to, task.Key, task.Evict.Pod, task.Evict.UID)
}

// pieceWords pads a text to the size of a value.
func pieceWords(piece Piece) abi.Words {
	if v := piece.Value; v != nil {
		return slices.Concat(abi.Words{1}, abi.Text(v.Secret), abi.Text(v.Key), abi.Words{caseOf(encodings, v.Encoding)})
	}
	return slices.Concat(abi.Words{0}, abi.Text(piece.Text), make(abi.Words, 3))
}

func (h realHost) Outcome(key string) (Outcome, error) {
	r := abi.Call(func(result unsafe.Pointer) { abi.OutcomeOf(uint32(h), key, result) })
	if r.WideCase() != 0 {
		return Outcome{}, readProblem(r)
	}
	if r.WideCase() == 0 {
		return Outcome{}, nil
	}
	outcome := Outcome{Progress: progresses[r.Case()]}
	if present, code := r.Case(), r.U32(); present != 0 {
		outcome.Code = &code
	}
	if output, present := r.TextIfPresent(); present {
		outcome.Output = &output
	}
	outcome.Message, outcome.Time = r.Text(), time.Unix(int64(r.U64()), 0).UTC()
	return outcome, nil
}
