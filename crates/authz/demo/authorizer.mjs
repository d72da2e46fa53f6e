// leastwise calls this many thousands of times. It must have no side effects, and it is not sandboxed.
import { createInterface } from "node:readline";

function allowed(subject, action, resource, context) {
  const sameTenant = subject.tenant === resource.tenant;
  if (subject.role === "support" && action === "read") {
    return true; // Deliberately vulnerable: this should be `sameTenant`.
  }
  if (subject.role === "support" && action === "refund") {
    return sameTenant && context.amount <= 500;
  }
  return subject.role === "admin" && sameTenant;
}

// The rest speaks the protocol. Standard output is for replies only.
const reply = (message) => process.stdout.write(JSON.stringify(message) + "\n");
console.log = console.error;

reply({ protocol: 1 });
for await (const line of createInterface({ input: process.stdin })) {
  const { id, subject, action, resource, context } = JSON.parse(line);
  // If the amount is never read, this one answer stands for all amounts.
  let amountRead = false;
  const watched = {
    attributes: context.attributes,
    get amount() {
      amountRead = true;
      return context.amount;
    },
  };
  try {
    const answer = await allowed(subject, action, resource, watched);
    if (typeof answer !== "boolean") throw new TypeError(`expected a boolean, got ${typeof answer}`);
    reply({ id, decision: answer ? "ALLOW" : "DENY", amount_read: amountRead });
  } catch (error) {
    reply({ id, error: String(error?.stack ?? error), amount_read: amountRead });
  }
}
