// Offers a comparison only while the number of ticked runs allows one.

const button = document.getElementById("compare");

function count() {
  const [ticked, most] = [document.querySelectorAll("#runs :checked").length, Number(button.dataset.most)];
  button.hidden = document.querySelectorAll("#runs [type=checkbox]").length < 2;
  button.disabled = ticked < 2 || ticked > most;
  button.textContent =
    ticked < 2 ? "Tick runs to compare" : ticked > most ? `Tick at most ${most} runs` : `Compare ${ticked} runs`;
}

document.addEventListener("change", count);
document.addEventListener("refreshed", count);
addEventListener("pageshow", count); // Back restores the ticks.
