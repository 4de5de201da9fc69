const run = JSON.parse(document.getElementById("run").textContent);
const listing = document.createElement("pre");
listing.textContent = JSON.stringify(run, null, 2);
document.body.append(listing);
