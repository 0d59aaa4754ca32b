// Runs model.mjs on rows.mjs, both in the working folder, and writes answers.json there.
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

// JSON has no NaN or Infinity.
function wrapped(value) {
  if (Array.isArray(value)) return value.map(wrapped);
  return typeof value === "number" && !Number.isFinite(value) ? { number: String(value) } : value;
}

function answer(call, row) {
  try {
    return wrapped(call(row));
  } catch (error) {
    return { error: String(error) };
  }
}

try {
  const model = await import(pathToFileURL("model.mjs"));
  if (!model.predict) throw new Error("it exports no predict(row)");
  const { size, columns } = (await import(pathToFileURL("rows.mjs"))).default;
  const rows = Array.from({ length: size }, (_, i) =>
    Object.fromEntries(columns.map(([name, cells]) => [name, cells[i]])),
  );
  const answers = [model.ruleId, model.predict, model.predictProba].map(
    (call) => call && rows.map((row) => answer(call, row)),
  );
  writeFileSync("answers.json", JSON.stringify(answers));
} catch (error) {
  console.error(String(error));
  process.exitCode = 1;
}
