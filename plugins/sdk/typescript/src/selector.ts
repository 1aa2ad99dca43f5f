import { Failure } from "./failure.js";

/** The label selector that Kubernetes' own specs have. */
export interface LabelSelector {
  matchLabels?: Record<string, string> | undefined;
  matchExpressions?: { key: string; operator: string; values?: string[] | undefined }[] | undefined;
}

/** Puts it in kubectl's syntax, as `seen.list` takes it. An empty one selects all. */
export function formatSelector({ matchLabels, matchExpressions, ...rest }: LabelSelector): string {
  if (Object.keys(rest).length > 0) throw invalid(": it may have matchLabels and matchExpressions, and nothing else");
  const labels = Object.entries(matchLabels ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  const expressions = (matchExpressions ?? []).map(({ key, operator, values }) => {
    if (key && values?.length && (operator === "In" || operator === "NotIn")) {
      return `${word(key)} ${operator.toLowerCase()} (${values.map(word).join()})`;
    }
    if (key && !values?.length && operator === "Exists") return word(key);
    if (key && !values?.length && operator === "DoesNotExist") return `!${word(key)}`;
    throw invalid(` on "${key}": In and NotIn need values, and Exists and DoesNotExist take none`);
  });
  return [...labels.map(([key, value]) => `${word(key)}=${word(value)}`), ...expressions].join();
}

function word(text: string): string {
  if (!/^[\w./-]*$/.test(text)) throw invalid(`: "${text}" is no label's key or value`);
  return text;
}

function invalid(detail: string): Failure {
  return Failure.permanent("InvalidSelector", `correct the selector${detail}`);
}
