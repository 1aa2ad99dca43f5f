package rehook

import (
	"slices"
	_ "time/tzdata" // There are no files to read time zones from.

	"rehook.dev/sdk/internal/abi"
)

//go:wasmexport rehook:plugin/describe@0.1.0#describe
func exportDescribe(handle uint32) uint32 {
	resume()
	defer reportPanic()
	defer abi.DropDescriptor(handle)
	if registered.Describe == nil || registered.Reconcile == nil {
		return refusal("fix the plugin: call rehook.Register with Describe and Reconcile in init, since main never runs")
	}
	plugin, err := Describe(registered.Describe, getText(abi.DescriptorConfig, handle))
	if err == nil {
		err = sendDescription(plugin, handle)
	}
	if err != nil {
		return refusal(err.Error())
	}
	return abi.Words{0}.Address()
}

func refusal(message string) uint32 {
	return append(abi.Words{1}, abi.Text(message)...).Address()
}

//go:wasmexport rehook:plugin/reconcile@0.1.0#reconcile
func exportReconcile(seen, wanted uint32) uint32 {
	return callHook(registered.Reconcile, seen, wanted)
}

//go:wasmexport rehook:plugin/finalize@0.1.0#finalize
func exportFinalize(seen, wanted uint32) uint32 {
	if registered.Finalize == nil {
		return callHook(func(*Observed, *Desired) error { return nil }, seen, wanted)
	}
	return callHook(registered.Finalize, seen, wanted)
}

func callHook(hook Hook, seen, wanted uint32) uint32 {
	resume()
	defer reportPanic()
	result, failure := Run(hook, realHost(seen))
	sendResult(result, wanted)
	// The host traps if a borrowed handle outlives the call.
	abi.DropObserved(seen)
	abi.DropDesired(wanted)
	return answer(nil, failure)
}

//go:wasmexport rehook:plugin/validate@0.1.0#validate
func exportValidate(seen, request uint32) uint32 {
	resume()
	defer reportPanic()
	failure := RunValidate(registered.Validate, realHost(seen), realReview(request))
	abi.DropObserved(seen)
	abi.DropAdmission(request)
	return answer(nil, failure)
}

//go:wasmexport rehook:plugin/mutate@0.1.0#mutate
func exportMutate(seen, request uint32) uint32 {
	resume()
	defer reportPanic()
	object, failure := RunMutate(registered.Mutate, realHost(seen), realReview(request))
	abi.DropObserved(seen)
	abi.DropAdmission(request)
	return answer(abi.Text(object), failure)
}

//go:wasmexport rehook:plugin/convert@0.1.0#convert
func exportConvert(seen, request uint32) uint32 {
	resume()
	defer reportPanic()
	object, failure := RunConvert(registered.Convert, realHost(seen), realConversion(request))
	abi.DropObserved(seen)
	abi.DropConversion(request)
	return answer(abi.Text(object), failure)
}

// answer gives the address of a result<T, failure>, given the words of the T.
func answer(value abi.Words, failure *Problem) uint32 {
	if failure == nil {
		// The host checks that a whole result is in bounds, and a failure has five words.
		return slices.Concat(abi.Words{0}, value, make(abi.Words, 5-len(value))).Address()
	}
	return slices.Concat(abi.Words{1}, abi.Flag(failure.Permanent), abi.Text(failure.Reason), abi.Text(failure.Message)).Address()
}
