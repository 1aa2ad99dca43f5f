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
    if (values?.length && (operator === "In" || operator === "NotIn")) {
      return `${word("key", key)} ${operator.toLowerCase()} (${values.map((value) => word("value", value)).join()})`;
    }
    if (!values?.length && operator === "Exists") return word("key", key);
    if (!values?.length && operator === "DoesNotExist") return `!${word("key", key)}`;
    const remedy = "the operator must be In or NotIn with values, or Exists or DoesNotExist with none";
    throw invalid(`'s ${JSON.stringify(operator)} on ${word("key", key)}: ${remedy}`);
  });
  return [...labels.map(([key, value]) => `${word("key", key)}=${word("value", value)}`), ...expressions].join();
}

const NAME = "[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?";
const SHAPES = {
  key: new RegExp(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?${NAME}$`),
  value: new RegExp(`^(${NAME})?$`),
};

function word(role: "key" | "value", text: string): string {
  if (typeof text === "string" && SHAPES[role].test(text)) return text;
  throw invalid(`: ${JSON.stringify(text)} is no label's ${role}`);
}

function invalid(detail: string): Failure {
  return Failure.permanent("InvalidSelector", `correct the selector${detail}`);
}
